"""Conformal intervals."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

from spio import load
from spio.output.conformal import fit_intervals


def noisy(rng, rows):
    """The noise grows fivefold along `x`, and doubles in one region."""
    X = pd.DataFrame(rng.random((rows, 6)), columns=list("xabcde"))
    X["region"] = pd.array(rng.choice(["n", "s", "e"], rows), "str")
    truth = 10 * X["a"].to_numpy() - 5
    noise = (1 + 4 * X["x"].to_numpy()) * (1 + (X["region"] == "n").to_numpy(float))
    return X, truth, truth + noise * rng.normal(size=rows)


@pytest.mark.parametrize("seed", range(5))
def test_intervals_cover_where_the_noise_is_small_and_where_it_is_large(seed):
    rng = np.random.default_rng(seed)
    intervals, (X, truth, y) = fit_intervals(*noisy(rng, 4000)), noisy(rng, 20_000)
    bounds = intervals.bounds(X, truth, 0.9)
    covered = (bounds["lower"] <= y) & (y <= bounds["upper"])
    for rows in (X["x"] < 0.2, X["x"] > 0.8, X["region"] == "n"):
        assert 0.85 < covered[rows].mean() < 0.95
    assert {"x", "region"} <= {term.column for term in intervals.terms}
    assert (bounds["upper"] - bounds["lower"]).mean() < 2 * np.quantile(abs(y - truth), 0.9)


def test_even_noise_gives_the_plain_conformal_quantile():
    y = np.random.default_rng(0).permutation(np.arange(1.0, 100)) * np.resize([1, -1], 99)
    bounds = fit_intervals(pd.DataFrame(index=range(99)), 0 * y, y).bounds(None, np.zeros(1), 0.9)
    assert bounds.to_numpy().tolist() == [[-90, 90]]


def test_an_interval_keeps_to_what_is_possible_and_a_perfect_model_has_none():
    y, X = np.arange(50.0), pd.DataFrame({"x": np.arange(50.0)})
    assert fit_intervals(X, y + 5, y).bounds(X, y, 0.8)["lower"].min() == 0
    assert fit_intervals(X, y, y).bounds(X, y, 0.8)["upper"].tolist() == list(y)


def test_the_command_python_a_pickle_and_the_export_agree(call, fitted_run, in_export):
    folder = fitted_run("regression").folder
    rows = folder.with_name("new.csv")
    assert (
        call("predict", f"run={folder}", f"data.path={rows}", "interval=0.8", "out=p.csv")[0] == 0
    )
    found, new = pd.read_csv("p.csv"), pd.read_csv(rows).set_axis(range(500, 620))
    assert list(found) == ["target", "lower", "upper"]
    assert 0.7 < new["target"].between(found["lower"].values, found["upper"].values).mean() < 0.9
    bounds = pickle.loads(pickle.dumps(load(folder))).predict_interval(new, coverage=0.8)
    pd.testing.assert_frame_equal(bounds, found[["lower", "upper"]].set_axis(new.index))
    in_export(folder, "pipeline.py", "predict", rows, "../e.csv", "--interval", "0.8")
    pd.testing.assert_frame_equal(pd.read_csv("e.csv"), found)
    row = new.drop(columns="target").iloc[0].to_dict()
    program = (
        f"import pipeline; print(pipeline.predict({row}, interval=0.8).to_json(orient='values'))"
    )
    assert json.loads(in_export(folder, "-c", program)) == [pytest.approx(list(found.iloc[0]))]


def test_a_run_that_stored_no_intervals_gets_them_from_its_errors(call, fitted_run, tmp_path):
    run = fitted_run("regression")
    (shutil.copytree(run.folder, tmp_path / "old") / "intervals.json").unlink()
    rows = run.folder.with_name("new.csv")
    assert call("predict", "run=old", f"data.path={rows}", "interval=0.9", "out=p.csv")[0] == 0
    found = pd.read_csv("p.csv")
    assert 0.8 < pd.read_csv(rows)["target"].between(found["lower"], found["upper"]).mean() < 0.98
