import pickle
import runpy
import shutil
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from threadpoolctl import threadpool_limits

from spio.core.task import Table, Task
from spio.modules import template
from spio.modules.model_selection import families
from spio.modules.template import render
from spio.modules.tuning.portfolio import starts_of
from spio.runtime.model import Member, Model, fit_once
from spio.runtime.pipeline import Labels, Recipe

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
def context(context_for):
    def make(X, y, classes):
        kind = {0: "regression", 2: "binary"}.get(classes, "multiclass")
        task = Task(kind, "y", COLUMNS, tuple(map(str, range(classes))))
        return context_for(task, Table(X, y, np.arange(len(X))))

    return make


def trained(plan, task, X, labels, params):
    code = {
        "preprocessing": render("preprocessing/plans/clean.py"),
        "feature_engineering": render("feature_engineering/plans/plain.py"),
        "model_selection": plan,
    }
    assert "spio" not in plan
    recipe = Recipe(task.kind, len(task.classes), "rmse", COLUMNS, 0, code, params)
    return Model((Member(1.0, {}, recipe, (fit_once(recipe, X, labels),)),))


@pytest.fixture
def fitted(context):
    def fit(name, X, labels, classes, **params):
        if name == "catboost":
            pytest.importorskip("catboost")
        given = context(X, labels.y, classes)
        known = {f.name: f for f in (families.baseline(given), *families.others(given))}
        return trained(known[name].code, given.task, X, labels, params)

    with threadpool_limits(1):
        yield fit


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_each_family_learns_each_task(fitted, name, classes):
    (X, y), (new, truth) = rows(240, classes, 0), rows(200, classes, 1)
    new.loc[0, "colour"] = "never seen"
    model = fitted(name, X, Labels(y), classes)
    predictions = model.predict(new)
    if classes:
        assert (predictions.argmax(axis=1) == truth).mean() > 0.8
    else:
        assert np.std(predictions - truth) < 0.35 * truth.std()
    np.testing.assert_allclose(model.predict(new[:5]), predictions[:5], rtol=1e-5, atol=1e-6)


def test_a_model_that_needs_its_categories_gets_them_whatever_it_declares(context):
    plan = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

FEW_ROWS = True

def build(task):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), Ridge())
"""
    X, y = rows(100, 0, 0)
    model = trained(plan, context(X, y, 0).task, X, Labels(y), {})
    np.testing.assert_allclose(model.predict(X[:3]), model.predict(X)[:3])


@pytest.mark.parametrize("name", NAMES)
def test_rows_without_weight_do_not_mislead(fitted, name):
    (X, y), (new, truth) = rows(400, 2, 0), rows(200, 2, 1)
    counted = np.arange(400) % 2 == 0
    model = fitted(name, X, Labels(np.where(counted, y, 1 - y), counted * 1.0), 2)
    assert (model.predict(new).argmax(axis=1) == truth).mean() > 0.8


@pytest.mark.parametrize("name", NAMES)
def test_a_handful_of_rows_that_lack_a_class_gives_aligned_probabilities(fitted, name):
    X, _ = rows(7, 3, 0)
    proba = fitted(name, X, Labels(np.array([0, 0, 0, 2, 2, 2, 3])), 4).predict(X)
    assert proba.shape == (7, 4) and not proba[:, 1].any()
    assert proba.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(("name", "kind"), [("lightgbm", lightgbm), ("xgboost", xgboost)])
def test_a_booster_is_sped_up_and_can_still_be_had(fitted, name, kind, classes):
    (X, y), (new, _) = rows(240, classes, 0), rows(50, classes, 1)
    model = fitted(name, X, Labels(y), classes)
    assert "fast_trees" in pickle.loads(model.members[0].fits[0].model)
    ((_, estimator, features),) = model.estimators(new)
    assert isinstance(estimator.booster_, kind.Booster)
    by_library = (estimator.predict_proba if classes else estimator.predict)(features)
    assert model.predict(new) == pytest.approx(by_library, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "former", "present"),
    [
        (
            "lightgbm",
            {"distance": 2.0, "work": 0.01},
            {"rounds_times_rate": 2.0, "fit_seconds": 0.01},
        ),
        ("xgboost", {"distance": 0.5}, {"rounds_times_rate": 0.5}),
        ("additive", {"bend": 0.7}, {"spline_scale": 0.7}),
        ("mlp", {"bend": 0.0, "work": 0.01}, {"spline_scale": 0.0, "fit_seconds": 0.01}),
    ],
)
def test_a_tuning_plan_may_use_the_former_names(fitted, name, former, present):
    X, y = rows(120, 0, 0)
    ((_, estimator, _),) = fitted(name, X, Labels(y), 0, **former).estimators(X)
    assert estimator.get_params().items() >= present.items()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "forest", "gaussian_process", "mlp"])
def test_the_portfolio_holds_settings_that_its_family_takes(fitted, name):
    (X, y), (new, truth) = rows(240, 0, 0), rows(100, 0, 1)
    starts = starts_of(name, 240)
    assert starts and all(start.keys() == families.space_of(name, 240).keys() for start in starts)
    assert (
        np.std(fitted(name, X, Labels(y), 0, **starts[0]).predict(new) - truth) < 0.5 * truth.std()
    )


def test_a_gaussian_process_in_cells_is_nearly_the_whole_one(fitted):
    (X, y), (new, truth) = rows(1600, 0, 0), rows(200, 0, 1)
    whole, cells = (
        fitted("gaussian_process", X, Labels(y), 0, most_rows=1600, whole_rows=count, steps=5)
        for count in (1600, 500)
    )
    ((_, estimator, _),) = cells.estimators(new)
    assert len(estimator.alphas_) > 3
    assert np.std(cells.predict(new) - whole.predict(new)) < 0.02 * truth.std()
    assert cells.predict(new[:1]) == pytest.approx(cells.predict(new)[:1], rel=1e-5)


def test_hundreds_of_classes_are_learnt_without_boosting(context):
    y = np.arange(1500) % 100
    X = pd.DataFrame({"x": y % 10, "noise": y // 10}) + np.random.default_rng(0).normal(
        0, 0.1, (1500, 2)
    )
    given = context(X := X.assign(colour="red"), y, 100)
    family = families.baseline(given)
    proba = trained(family.code, given.task, X, Labels(y), {}).predict(X)
    assert family.name == "discriminant" and (proba.argmax(axis=1) == y).mean() > 0.99


NEIGHBOURS = '''"""Near rows have like targets.

More words, for a reader.
"""

from sklearn.neighbors import KNeighborsRegressor

SPACE = {"n_neighbors": {"low": 1, "high": 30}}


class Neighbours(KNeighborsRegressor):
    def fit(self, X, y):
        return super().fit(X[["x"]], y)

    def predict(self, X):
        return super().predict(X[["x"]])


def build(task):
    return Neighbours()
'''


def test_a_new_family_is_one_file_and_one_line(context, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(families.__file__).parent, tmp_path / "model_selection")
    (folder / "plans" / "neighbours.py").write_text(NEIGHBOURS)
    source, last = (folder / "families.py").read_text(), '    "catboost_trees": _catboost,\n'
    (folder / "families.py").write_text(
        source.replace(last, last + '    "neighbours": any_table,\n')
    )
    monkeypatch.setattr(template, "_ROOT", tmp_path)
    edited = runpy.run_path(str(folder / "families.py"))

    X, y = rows(240, 0, 0)
    given = context(X, y, 0)
    family = edited["others"](given)[-1]
    assert (family.name, family.why) == ("neighbours", "Near rows have like targets.")
    assert edited["space_of"]("neighbours", 240) == {"n_neighbors": {"low": 1, "high": 30}}
    plan, settings = family.code, {"n_neighbors": 1}
    monkeypatch.undo()
    assert trained(plan, given.task, X, Labels(y), settings).predict(X) == pytest.approx(y)
