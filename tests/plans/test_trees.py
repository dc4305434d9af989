"""The runtime's arrays must give what the libraries themselves predict, or stand aside."""

import pickle
import pickletools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

from spio.runtime.pipeline import Labels, Recipe, apply_model, fit_model
from spio.runtime.trees import bit_sets, from_lightgbm, from_xgboost
from spio.runtime.trees.boosters import whole_estimator

LABELS = [3, 4]


def sums(reader, booster, rows):
    return bit_sets.tree_sums(reader.trees_of(reader.save(booster)), rows)


def table(rng, count, blank_columns):
    """Quantities with ties, extremes and blanks; a category of few levels and one of many."""
    X = rng.normal(size=(count, 5)).astype(np.float32)
    X[:, 1] = rng.choice([-1e30, -1, 0, 1e-7, 1, np.nextafter(np.float32(1), 2), 1e30], count)
    X[:, 3], X[:, 4] = rng.integers(0, 4, count), rng.integers(0, rng.choice([20, 120]), count)
    for column in blank_columns:
        X[rng.random(count) < 0.2, column] = np.nan
    return X


def case(seed):
    rng = np.random.default_rng(seed)
    X, classes = table(rng, 1200, [0]), [0, 2, 4][seed % 3]
    y = np.nan_to_num(X[:, 0], nan=2) + np.tanh(X[:, 1]) + X[:, 2] + np.sin(X[:, 3] + X[:, 4])
    y = (2 * y).astype(int) % classes if classes else y
    # The training rows lie on XGBoost's limits. New ones have blanks where training had none.
    return rng, X, y, classes, np.vstack([X, table(rng, 333, [0, 1, 2])])


@pytest.mark.parametrize("seed", range(9))
def test_lightgbm(seed):
    rng, X, y, classes, new = case(seed)
    settings = {"objective": {0: "l2", 2: "binary", 4: "multiclass"}[classes], "verbose": -1}
    settings |= {"num_class": 4 if classes == 4 else 1, "num_threads": 1, "min_data_in_leaf": 1}
    settings |= {"num_leaves": [2, 17, 400][seed // 3], "extra_trees": bool(rng.integers(2))}
    settings |= {"min_data_per_group": 3, "cat_smooth": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=LABELS), 8)
    expected = booster.predict(new, raw_score=True).reshape(len(new), -1)
    assert sums(from_lightgbm, booster, new) == pytest.approx(expected, abs=1e-9)


def xgboost_data(X, y=None):
    return xgboost.DMatrix(X, y, feature_types=list("qqqcc"), enable_categorical=True, nthread=1)


@pytest.mark.parametrize("seed", range(9))
def test_xgboost(seed):
    _, X, y, classes, new = case(seed)
    objective = {0: "reg:squarederror", 2: "binary:logistic", 4: "multi:softprob"}[classes]
    settings = {"objective": objective, "max_depth": [1, 4, 10][seed // 3], "nthread": 1}
    settings |= {"num_class": 4} if classes == 4 else {}
    booster = xgboost.train(settings, xgboost_data(X, y), 8)
    margins = booster.predict(xgboost_data(new), output_margin=True).reshape(len(new), -1)
    bases = margins - sums(from_xgboost, booster, new)
    assert np.ptp(bases, axis=0).max() < 1e-5 < np.ptp(margins, axis=0).min()


def test_trees_with_no_split():
    X, y = np.zeros((50, 5), np.float32), np.full(50, 7.0)
    booster = lightgbm.train(
        {"verbose": -1, "feature_pre_filter": False}, lightgbm.Dataset(X, y), 3
    )
    assert sums(from_lightgbm, booster, X[:2]).tolist() == [[7.0], [7.0]]
    booster = xgboost.train({"nthread": 1}, xgboost_data(X, y), 3)
    assert sums(from_xgboost, booster, X[:2]).tolist() == [[0.0], [0.0]]


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 500])
def test_the_size_of_a_batch_and_of_its_blocks_changes_nothing(count, monkeypatch):
    _, X, y, _, new = case(2)
    settings = {"objective": "multiclass", "num_class": 4, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=LABELS), 7)
    monkeypatch.setattr(bit_sets, "ROWS_AT_ONCE", 200)
    monkeypatch.setattr(bit_sets, "CELLS_AT_ONCE", 1600)
    found = sums(from_lightgbm, booster, new[:count])
    assert found == pytest.approx(booster.predict(new, raw_score=True)[:count], abs=1e-9)


PLAN = """
import lightgbm, xgboost
from sklearn.tree import DecisionTreeRegressor

{declaration}

class Model:
    def fit(self, X, y):
        X = X.to_numpy("float32")
        self.booster_ = {booster}
        return self

    def margins(self, matrix):
        return {scores}

    def predict(self, X):
        return 10 * self.margins(X.to_numpy("float32"))

def build(task):
    return Model()
"""
LIGHTGBM = "lightgbm.train(dict(verbose=-1, num_threads=1, {}), lightgbm.Dataset(X, y), 9)"
XGBOOST = "xgboost.train(dict(nthread=1, {}), xgboost.DMatrix(X, y), 9)"
PREDICT, PREDICT_DMATRIX = (
    "self.booster_.predict(matrix)",
    "self.booster_.predict(xgboost.DMatrix(matrix))",
)


def stored(booster, scores, declaration="RAW_SCORES = 'margins'"):
    """A user's plan as a run stores it, once its predictions are seen to be the library's."""
    _, X, y, _, new = case(0)
    X[::3, 2], new[::2, 2] = 0, 0
    X, new = (pd.DataFrame(np.clip(rows, -200, 200)) for rows in (X, new))
    code = PLAN.format(declaration=declaration, booster=booster, scores=scores)
    recipe, prefix = (
        Recipe("regression", 0, "rmse", {}, 0, {"model_selection": code}),
        {"target": None},
    )
    blob = pickle.dumps(fit_model(recipe, prefix, X, Labels(y)))
    model = pickle.loads(blob)
    expected = whole_estimator(model).predict(new)
    assert apply_model(recipe, prefix, model, new) == pytest.approx(expected, abs=1e-4)
    return blob


@pytest.mark.parametrize(
    ("booster", "scores"), [(LIGHTGBM.format(""), PREDICT), (XGBOOST.format(""), PREDICT_DMATRIX)]
)
def test_a_declared_booster_is_stored_as_plain_data(booster, scores):
    blob = stored(booster, scores)
    assert "fast_trees" in pickle.loads(blob)
    names = [name for _, name, _ in pickletools.genops(blob) if isinstance(name, str)]
    assert not [name for name in names if name.startswith(("spio.", "lightgbm.", "xgboost."))]


@pytest.mark.parametrize(
    ("booster", "scores"),
    [
        (LIGHTGBM.format("linear_tree=True"), PREDICT),
        (LIGHTGBM.format("zero_as_missing=True"), PREDICT),
        (LIGHTGBM.format(""), "self.booster_.predict(matrix, num_iteration=4)"),
        (XGBOOST.format("booster='gblinear'"), PREDICT_DMATRIX),
        ("DecisionTreeRegressor(max_depth=3).fit(X, y)", PREDICT),
    ],
)
def test_what_the_arrays_cannot_match_is_left_to_its_library(booster, scores):
    assert "fast_trees" not in pickle.loads(stored(booster, scores))


def test_a_plan_that_declares_nothing_is_left_alone():
    assert "fast_trees" not in pickle.loads(stored(LIGHTGBM.format(""), PREDICT, declaration=""))
