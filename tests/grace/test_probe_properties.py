"""The probes' arithmetic, over many seeds and without workers."""

import numpy as np
import pandas as pd
import pytest

from spio.runtime.splits import make_splits
from spio.validators.columns import COPY, strength
from spio.validators.finding import CRITICAL_ERRORS, failed, not_checked, passed
from spio.validators.probes.batches import batch_dependence
from spio.validators.probes.own_label import own_label_leak, random_labels
from spio.validators.reward import reward
from spio.validators.rules import disallowed, imports


def target(rng, kind, rows=300):
    if kind == "quantity":
        return rng.lognormal(size=rows)
    return rng.choice(3, rows, p={"binary": [0.8, 0.2, 0], "multiclass": [0.5, 0.3, 0.2]}[kind])


def means(levels, y, fit, held):
    counts = np.bincount(levels[fit], minlength=levels.max() + 1)
    totals = np.bincount(levels[fit], y[fit], len(counts))
    return ((totals + y[fit].mean()) / (counts + 1))[levels[held]]


def scaled(features):
    def standardised(y):
        frame = features(y)
        return (frame - frame.mean()) / frame.std()

    return standardised


def leak_in(features, y):
    noise = random_labels(y)
    return own_label_leak(features, noise, features(noise.y), features(y))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["binary", "multiclass", "quantity"])
def test_cross_fitted_encodings_and_scores_never_leak_and_in_sample_ones_do(kind):
    for seed in range(7):
        rng = np.random.default_rng(seed)
        real = target(rng, kind)
        columns = [rng.integers(count, size=300) for count in (2, 3, 10, 40, 150, 900) * 3]
        words = (rng.random((300, 60)) < 0.05).astype(float)
        splits, everything = make_splits(real, (5, 10)[seed % 2], seed), np.arange(300)

        def honest(y, columns=columns, words=words, splits=splits):
            values = np.zeros((300, len(columns) + 1), dtype=np.float32)
            for fit, held in splits:
                weights = np.linalg.solve(
                    words[fit].T @ words[fit] + np.eye(60), y[fit] @ words[fit]
                )
                parts = [means(levels, y, fit, held) for levels in columns]
                values[held] = np.column_stack([*parts, words[held] @ weights])
            return pd.DataFrame(values)

        def leaking(y, levels=columns[3 + seed % 3], rows=everything):
            return honest(y).assign(leak=means(levels, y, rows, rows))

        assert leak_in(honest, real) is None, seed
        assert leak_in(scaled(honest), real) is None, seed
        assert leak_in(scaled(leaking), real).column == "leak", seed
        assert leak_in(leaking, real).column == "leak", seed


def test_float32_rounding_is_no_dependence_on_the_batch():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.lognormal(size=(48, 200)) * 10.0 ** rng.integers(-3, 6))
        weights = rng.normal(size=(200, 8))

        def project(rows, weights=weights):
            kind = np.float32 if len(rows) < 48 else np.float64
            return rows.to_numpy(kind) @ weights.astype(kind)

        def centre(rows):
            return project(rows - rows.mean())

        assert batch_dependence(project, X, project(X), singles=3) is None
        assert batch_dependence(centre, X, centre(X), singles=3)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "quantity"])
def test_a_column_of_any_type_can_give_the_target_away(kind):
    rng = np.random.default_rng(0)
    y = target(rng, kind)
    classes = 0 if kind == "quantity" else y.max() + 1
    copies = [pd.Series(3 - 2 * y + rng.normal(0, 0.01, len(y)))]
    if classes:
        copies.append(pd.Series([f"{'abc'[label]} no. {row}" for row, label in enumerate(y)]))
    if classes == 2:
        copies.append(pd.Series(np.where(y, rng.random(len(y)), np.nan)))
    honest = [
        y + rng.normal(0, 2 * y.std(), len(y)),
        [f"id{n}" for n in range(len(y))],
        [np.nan] * 300,
    ]
    assert all(strength(cells, y, classes) >= COPY for cells in copies)
    assert all(strength(pd.Series(cells), y, classes) < 0.9 for cells in honest)


def test_the_reward_weighs_caps_and_floors():
    sound = [
        passed("plan_coverage", "", 0.5),
        passed("execution", ""),
        passed("model_eval", "", 0.6),
    ]
    weighted = 0.55 * 0.4 + 0.15 * 0.5 + 0.30 * 0.8
    assert reward(sound, 0.4).total == pytest.approx(weighted)
    costly = failed("plan_coverage", "", 5.0, score=0.0)
    assert reward([*sound, costly], 0.4).total == pytest.approx(0.4 * weighted)
    assert reward([*sound, not_checked("leakage", "")], 0.4).total < weighted
    floors = [reward([], 0.01), reward([], 0), reward([], 0, model=False)]
    assert [each.total for each in floors] == [0.10, 0.08, 0.05]
    for error in CRITICAL_ERRORS:
        assert reward([*sound, failed("leakage", "", 0.0, error=error)], 1.0).total == 0


def test_imports_are_read_from_code_and_not_from_comments():
    code = (
        "# import torch\nimport os, sklearn.svm\ndef f():\n    __import__('jax.numpy')\n'import x'"
    )
    assert disallowed(["scikit-learn"], imports(code)) == ["jax"]
    assert disallowed([], imports(code)) == []
