"""Leaks, repeats, and the columns that govern splits. Each check has a look-alike to accept."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.fixture
def noise(rng):
    return pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=list("abc"))


CLASS_LEAKS = {
    "fee": lambda y, rng: np.where(y, rng.uniform(5, 90, ROWS), 0),
    "score": lambda y, rng: y + rng.normal(0, 0.05, ROWS),
    "word": lambda y, rng: np.where(y, "closed", "open"),
    "word with slips": lambda y, rng: np.where(y ^ (np.arange(ROWS) < 2), "closed", "open"),
    "date or blank": lambda y, rng: pd.Series(pd.date_range("2020", periods=ROWS)).where(y),
    "reason or blank": lambda y, rng: pd.Series([f"left, case {n}" for n in range(ROWS)]).where(y),
}
QUANTITY_LEAKS = {
    "with tax": lambda y, rng: (1.2 * y).round(2),
    "logarithm": lambda y, rng: -np.log(y),
    "with blanks": lambda y, rng: np.where(rng.random(ROWS) < 0.2, np.nan, y),
}


@pytest.mark.parametrize("leak", [*CLASS_LEAKS, *QUANTITY_LEAKS])
def test_a_leak_is_left_out_unless_kept(leak, noise, rng, prepared, mentions):
    y = rng.random(ROWS) < 0.3 if leak in CLASS_LEAKS else rng.lognormal(5, 1, ROWS)
    frame = noise.assign(after=(CLASS_LEAKS | QUANTITY_LEAKS)[leak](y, rng), y=y)
    data = prepared(frame, "y")
    assert list(data.table.X) == list("abc")
    assert mentions(data.warnings, "'after'", "leak", "data.keep")
    assert "after" in prepared(frame, "y", keep=["after"]).table.X


def test_a_code_for_each_of_many_classes_is_a_leak(noise, rng, prepared):
    y = rng.integers(0, 30, ROWS)
    frame = noise.assign(code=rng.permutation(30)[y], y=[f"k{label}" for label in y])
    assert "code" not in prepared(frame, "y").table.X


@pytest.mark.parametrize("share", [0.5, 0.1, 0.02])
@pytest.mark.parametrize("seed", range(5))
def test_a_strong_predictor_stays(share, seed, noise, prepared):
    rng = np.random.default_rng(seed)
    y = rng.random(ROWS) < share
    frame = noise.assign(
        number=3 * y + rng.normal(size=ROWS),  # an AUC of 0.98
        word=np.where(y ^ (rng.random(ROWS) < 0.04), "high", "low"),
        y=y,
    )
    assert len(prepared(frame, "y").task.columns) == 5
    quantity = noise.assign(y=noise.a + rng.normal(0, 0.1, ROWS))  # an R2 of 0.99
    assert len(prepared(quantity, "y").task.columns) == 3


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_real_tables_lose_nothing(name, prepared):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert len(prepared(frame, "target").task.columns) == frame.shape[1] - 1


def test_yesterdays_value_is_no_leak(rng, prepared):
    level = np.cumsum(rng.normal(1, 1, 2001))
    frame = pd.DataFrame({"before": level[:-1], "wind": rng.random(2000), "y": level[1:]})
    assert "before" in prepared(frame, "y").table.X
    assert "copy" not in prepared(frame.assign(copy=2 * frame.y), "y").table.X


def test_an_easy_task_keeps_its_columns(noise, rng, prepared, mentions):
    y = rng.random(ROWS) < 0.5
    data = prepared(noise.add(20 * y, axis=0).assign(y=y), "y")
    assert len(data.task.columns) == 3
    assert mentions(data.warnings, "'a', 'b', 'c'", "leak")


def test_parts_of_the_target_get_a_warning(noise, rng, prepared, mentions):
    parts = noise.assign(adults=rng.integers(1, 90, ROWS), children=rng.integers(1, 40, ROWS))
    total = parts.adults + parts.children
    data = prepared(parts.assign(y=total), "y")
    assert len(data.task.columns) == 5
    assert mentions(data.warnings, "Columns 'adults', 'children' add up to")
    product = prepared(parts.assign(y=parts.adults * parts.children), "y")
    assert mentions(product.warnings, "Columns 'adults', 'children'", "product")
    assert prepared(parts.assign(y=total + rng.normal(0, 3, ROWS)), "y").warnings == []


def test_duplicates_beyond_chance_get_a_warning(noise, rng, prepared, mentions):
    frame = noise.assign(y=rng.random(ROWS) < 0.5)
    assert mentions(prepared(pd.concat([frame, frame[:50]]), "y").warnings, "50 rows", "duplicates")
    assert prepared(frame > 0, "y").warnings == []


def test_repeated_entities_get_a_warning_and_are_no_leak(noise, rng, prepared, mentions):
    patient = rng.integers(0, 60, ROWS)
    visits = noise.assign(patient=patient, age=rng.uniform(20, 80, 60)[patient])
    frame = visits.assign(y=(rng.random(60) < 0.5)[patient])
    data = prepared(frame, "y")
    assert mentions(data.warnings, "'patient'", "60 values", "data.group=patient")
    assert len(data.task.columns) == 5
    assert prepared(frame, "y", group="patient").warnings == []
    assert prepared(visits.assign(y=rng.random(ROWS) < 0.5), "y").warnings == []


def test_groups_times_and_weights_reach_the_table(orchard, prepared, mentions):
    trees = orchard.assign(planted=orchard.planted.mask(orchard.index == 0))
    trees.loc[1, "apples"], trees.loc[[2, 3], "soil"] = 0, None
    data = prepared(trees, group="soil", time="planted", weight="apples")
    table, used = data.table, trees[2:]
    assert list(table.X) == ["height", "planted", "pruned"]
    assert list(table.weights) == list(used.apples)
    assert list(pd.Series(table.times).rank()) == list(used.planted.rank())
    assert list(pd.factorize(table.groups)[0]) == [0, 1, *(pd.factorize(used.soil[2:])[0] + 2)]
    assert mentions(data.warnings, "1 row", "'planted'")
    assert mentions(data.warnings, "1 row", "'apples'")


@pytest.mark.parametrize("keys", [{}, {"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}])
def test_the_holdout_is_apart(keys, noise, rng, prepared):
    frame = noise.assign(g=rng.integers(0, 50, ROWS), t=rng.random(ROWS), y=noise.a + noise.b > 1)
    data = prepared(frame, "y", holdout=0.25, **keys)
    train, held = data.table, data.holdout
    assert not set(train.rows) & set(held.rows)
    assert list(held.X.a) == list(frame.a[held.rows])
    assert list(held.rows) == list(prepared(frame, "y", holdout=0.25, **keys).holdout.rows)
    if len(keys) < 2:
        assert len(train) + len(held) == ROWS
        assert len(held) == pytest.approx(ROWS / 4, abs=12)
    if not keys:
        assert held.y.mean() == pytest.approx(train.y.mean(), abs=0.01)
    if "group" in keys:
        assert not set(frame.g[train.rows]) & set(frame.g[held.rows])
    if "time" in keys:
        assert frame.t[train.rows].max() < frame.t[held.rows].min()
