import pickle

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from spio.core.task import Table, Task
from spio.modules.model_selection import families
from spio.modules.template import render
from spio.runtime.pipeline import Labels, Recipe, apply_model, apply_prefix, fit_model, fit_prefix

NAMES = ["lightgbm", "xgboost", "catboost", "forest", "additive", "gaussian_process", "mlp"]
COLUMNS = {"x": "numeric", "noise": "numeric", "colour": "categorical"}


def rows(count, classes, seed):
    rng = np.random.default_rng(seed)
    x, colour = rng.normal(size=count), rng.choice(["red", "green", "blue"], count)
    signal = x + (colour == "red")
    noise = np.where(rng.random(count) < 0.2, np.nan, rng.lognormal(size=count))
    X = pd.DataFrame({"x": x, "noise": noise, "colour": colour})
    return X, np.digitize(signal, [0.0, 1.0][: classes - 1]) if classes else 50 + 5 * signal


@pytest.fixture
def fitted(context_for):
    def fit(name, X, labels, classes, metric="rmse"):
        kind = {0: "regression", 2: "binary"}.get(classes, "multiclass")
        task = Task(kind, "y", COLUMNS, tuple(map(str, range(classes))))
        context = context_for(task, Table(X, labels.y, np.arange(len(X))))
        known = {f.name: f for f in (families.baseline(context), *families.others(context))}
        if name == "catboost":
            pytest.importorskip("catboost")
        code = {
            "preprocessing": render("preprocessing/plans/clean.py"),
            "feature_engineering": render("feature_engineering/plans/plain.py"),
            "model_selection": known[name].code,
        }
        assert "spio" not in code["model_selection"]
        recipe = Recipe(kind, classes, metric, COLUMNS, 0, code)
        prefix, frames = fit_prefix(recipe, X, labels)
        model = pickle.loads(pickle.dumps(fit_model(recipe, prefix, frames["encoded"], labels)))
        return lambda new: apply_model(recipe, prefix, model, apply_prefix(prefix, new))

    with threadpool_limits(1):
        yield fit


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_each_family_learns_each_task(fitted, name, classes):
    (X, y), (new, truth) = rows(240, classes, 0), rows(200, classes, 1)
    new.loc[0, "colour"] = "never seen"
    predictions = fitted(name, X, Labels(y), classes)(new)
    if classes:
        assert (predictions.argmax(axis=1) == truth).mean() > 0.8
    else:
        assert np.std(predictions - truth) < 0.35 * truth.std()


@pytest.mark.parametrize("name", NAMES)
def test_rows_without_weight_do_not_mislead(fitted, name):
    (X, y), (new, truth) = rows(400, 2, 0), rows(200, 2, 1)
    counted = np.arange(400) % 2 == 0
    predict = fitted(name, X, Labels(np.where(counted, y, 1 - y), counted * 1.0), 2)
    assert (predict(new).argmax(axis=1) == truth).mean() > 0.8


@pytest.mark.parametrize("name", NAMES)
def test_a_handful_of_rows_that_lack_a_class_gives_aligned_probabilities(fitted, name):
    X, _ = rows(7, 3, 0)
    proba = fitted(name, X, Labels(np.array([0, 0, 0, 2, 2, 2, 3])), 4)(X)
    assert proba.shape == (7, 4) and not proba[:, 1].any()
    assert proba.sum(axis=1) == pytest.approx(1)
