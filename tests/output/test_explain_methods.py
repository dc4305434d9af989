"""Importance and Shapley values, on models whose true answer is known."""

import numpy as np
import pandas as pd
import pytest

from spio.harness.metrics import get_metric
from spio.output.explain.effects import effect_of
from spio.output.explain.permutation import NotMeasured, permutation_importance
from spio.output.explain.shapley import shapley
from spio.runtime.model import Member, Model
from spio.runtime.pipeline import Labels, Recipe

UNCHANGED = """
from sklearn.preprocessing import FunctionTransformer
def build(task):
    return FunctionTransformer()
"""
LINEAR = """
from sklearn.linear_model import LinearRegression
def build(task):
    return LinearRegression()
"""


def noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("c")


def measure(X, y, metric="rmse", **options):
    code = {"preprocessing": UNCHANGED, "feature_engineering": UNCHANGED, "model_selection": LINEAR}
    recipe = Recipe("regression", 0, metric, dict.fromkeys(X, "numeric"), 0, code)
    model = Model((Member(1.0, {}, recipe, ()),)).retrained(X, Labels(y))
    scorer = get_metric(metric, "regression")
    return permutation_importance(
        model, X, Labels(y), scorer, seed=0, threads=1, where="rows", **options
    ).table.set_index("column")


def test_importance_is_the_error_that_shuffling_adds():
    X = noise(2000, 3)
    table = measure(X, (X.c0 + 3 * X.c2).to_numpy())
    assert list(table.index) == ["c2", "c0", "c1"]
    assert table["importance"].tolist() == pytest.approx(
        [3 * 2**0.5, 2**0.5, 0], rel=0.06, abs=1e-4
    )
    assert 0 < table.loc["c2", "spread"] < 0.2


def test_importance_is_positive_where_higher_is_better_too():
    X = noise(500, 2)
    assert measure(X, X.c1.to_numpy(), "r2").loc["c1", "importance"] == pytest.approx(2, rel=0.15)


def test_screening_a_wide_table_keeps_the_columns_that_matter():
    X = noise(400, 160)
    table = measure(X, (X.c7 + X.c90 + X.c159).to_numpy())
    assert set(table.index[:3]) == {"c7", "c90", "c159"}
    assert table["importance"].isna().sum() == 60


def test_no_time_gives_a_reason_and_no_figures():
    X = noise(200, 2)
    with pytest.raises(NotMeasured, match="time"):
        measure(X, X.c0.to_numpy(), seconds=0.0)


@pytest.mark.parametrize("seed", range(8))
def test_shapley_values_are_exact_for_a_sum_and_add_up_for_anything(seed):
    rng = np.random.default_rng(seed)
    rows = noise(int(rng.integers(2, 40)), int(rng.integers(1, 12)), seed)
    row, background, slopes = rows[:1], rows[1:], rng.normal(size=rows.shape[1])
    shares = shapley(lambda X: X.to_numpy() @ slopes, row, background, seed)
    assert shares.effects == pytest.approx(slopes * (row.iloc[0] - background.mean()).to_numpy())

    def tangled(X):
        return np.sin(X.to_numpy().prod(axis=1)) + X.to_numpy().max(axis=1)

    shares = shapley(tangled, row, background, seed)
    assert shares.average + shares.effects.sum() == pytest.approx(tangled(row)[0])


def test_shapley_values_split_a_product_evenly_and_give_an_idle_column_nothing():
    rows = pd.DataFrame({"a": [0.0, 2.0], "b": [0.0, 3.0], "idle": ["x", "y"]})
    shares = shapley(lambda X: (X.a * X.b).to_numpy(), rows[1:], rows[:1], seed=0)
    assert shares.effects.tolist() == [3, 3, 0]


@pytest.mark.parametrize("seed", range(10))
def test_an_effect_is_the_known_curve_and_a_probability_stays_one(seed):
    rng = np.random.default_rng(seed)
    x, others = rng.integers(3, size=90), 5 * rng.normal(size=90)
    shuffled = pd.Series(rng.permutation(x), name="x")
    effect = effect_of(shuffled, x + others, shuffled.to_numpy() + others)
    assert effect.points == [0, 1, 2]
    assert effect.means == pytest.approx(others.mean() + np.arange(3), abs=0.5)
    before, after = (np.eye(2)[(v + others / 20 > 0.8).astype(int)] for v in (x, shuffled))
    assert 0 <= min(means := effect_of(shuffled, before, after).means) < 0.1 < 0.9 < max(means) <= 1
