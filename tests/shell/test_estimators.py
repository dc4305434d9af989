"""`SPIOClassifier`, `SPIORegressor` and `load`."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from spio import InputError, SPIOClassifier, SPIORegressor, load
from spio.cli import dispatch

QUICK = {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False}


@pytest.fixture(scope="module")
def rows(make_table):
    """Labels whose order as numbers is not their order as text."""
    table = make_table("multiclass", 1000).set_axis(np.arange(1000)[::-1] * 2)
    y = table.pop("target").map({"low": 2, "mid": 10, "high": -1}).rename("<b>level</b>")
    return table, y


@pytest.fixture(scope="module")
def model(rows):
    X, y = rows
    weights, groups = 1.0 + (y == 10), np.arange(len(y)) // 4
    return SPIOClassifier(settings=QUICK).fit(X, y, sample_weight=weights, groups=groups)


def test_labels_come_back_as_given(model, rows):
    X, y = rows
    assert model.classes_.tolist() == [-1, 2, 10]
    assert model.predict(X).dtype == y.dtype
    assert model.score(X, y) > 0.7
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()
    assert model.leaderboard_["score"].iloc[0] == pytest.approx(model.summary_["score"])


def test_columns_go_by_name_or_else_by_position(model, rows):
    X = rows[0].head(30)
    expected = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(X[X.columns[::-1]]), expected)
    np.testing.assert_array_equal(model.predict_proba(X.to_numpy()), expected)
    with pytest.warns(UserWarning, match="region"):
        model.predict(X.assign(region="west"))
    with pytest.raises(InputError, match="age"):
        model.predict(X.drop(columns="age"))


def test_a_pickle_and_a_saved_folder_predict_the_same(model, rows, tmp_path):
    X = rows[0].head(30)
    model.save(tmp_path / "run")
    for again in (pickle.loads(pickle.dumps(model)), load(tmp_path / "run")):
        np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(again.predict(X), model.predict(X), strict=True)
    assert (tmp_path / "run" / "report.html").is_file()
    with pytest.raises(InputError, match="already holds a run"):
        model.save(tmp_path / "run")


def test_the_command_line_reads_a_saved_estimator(model, rows, tmp_path):
    X, out = rows[0].head(30), tmp_path / "out.csv"
    model.save(tmp_path / "run")
    X.to_csv(tmp_path / "new.csv", index=False)
    keys = [f"run={tmp_path / 'run'}", f"data.path={tmp_path / 'new.csv'}", f"out={out}"]
    assert dispatch(["predict", *keys]) == 0
    assert pd.read_csv(out)["<b>level</b>"].tolist() == model.predict(X).tolist()


def test_weights_and_groups_reach_the_run_but_are_no_features(model, rows, tmp_path):
    model.save(tmp_path)
    oof = pd.read_csv(tmp_path / "oof.csv")
    assert oof.groupby("actual")["weight"].mean().pipe(lambda w: w[10] / w[2]) == pytest.approx(2)
    assert "group: groups" in (tmp_path / "config.yaml").read_text()
    assert set(model.importance(*rows)["column"]) == set(rows[0].columns)
    assert load(tmp_path).settings == QUICK | {"data.target": "<b>level</b>"}


def test_a_loaded_run_can_be_cloned_and_cross_validated(fitted_run, make_table):
    loaded, table = load(fitted_run("regression").folder), make_table("regression", 2000, seed=2)
    X, y = table.drop(columns="target"), table["target"]
    assert isinstance(loaded, SPIORegressor)
    assert loaded.score(X, y) > 0.6
    assert cross_val_score(clone(loaded).set_params(settings=QUICK), X, y, cv=2).min() > 0.6


def test_a_notebook_shows_the_summary_with_names_as_text(model):
    page = model._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;level" in page
    assert "<b>level" not in page
    assert "SPIOClassifier" in SPIOClassifier()._repr_html_()


def test_importance_and_reasons(model, rows):
    X, y = rows
    assert model.importance(X, y)["column"].iloc[[0, -1]].tolist() == ["age", "member"]
    reasons = model.explain(X.iloc[3], label=10)
    assert reasons.value == pytest.approx(model.predict_proba(X.iloc[[3]])[0, 2])
    assert reasons.average + reasons.table["effect"].sum() == pytest.approx(reasons.value)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"settings": {"data.dorp": ["age"]}}, "Did you mean 'data.drop'"),
        ({"settings": {"budget.seconds": 5}}, "Pass seconds="),
        ({"seconds": -1}, "more than 0"),
        ({"metric": "rmse"}, "does not suit"),
    ],
)
def test_a_bad_parameter_is_explained(rows, parameters, message):
    with pytest.raises(InputError, match=message):
        SPIOClassifier(**parameters).fit(*rows)


def test_the_target_left_in_x_is_refused(make_table):
    table = make_table()
    with pytest.raises(InputError, match="still holds the target"):
        SPIOClassifier().fit(table, table["target"])


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path, spio_environment):
    (tmp_path / "script.py").write_text(
        "from sklearn.datasets import load_diabetes\n"
        "from spio import SPIORegressor\n"
        "print('once')\n"
        "X, y = load_diabetes(return_X_y=True)\n"
        f"print(SPIORegressor(settings={QUICK}).fit(X, y).score(X, y) > 0.4)\n"
    )
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, env=spio_environment(), capture_output=True)
    assert done.stdout.split() == [b"once", b"True"], done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["script.py"]
