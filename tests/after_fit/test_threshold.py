"""Deciding: `threshold`, and what the other commands say of it."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

from spio import load
from spio.output.decisions import Decisions


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("wish", ["precision", "recall"])
def test_the_threshold_found_meets_the_wish_and_no_other_does_better(seed, wish):
    rng = np.random.default_rng(seed)
    p = rng.random(60).round(rng.integers(1, 6))
    y, weights, least = (rng.random(60) < p).astype(int), rng.random(60) + 0.1, rng.uniform(0.5, 1)
    found = Decisions("ny", y, y, np.c_[1 - p, p], weights).meeting(wish, least)

    def both(cut):
        pair = weights @ (y * (p >= cut)) / np.array([weights @ (p >= cut), weights @ y])
        return pair if wish == "precision" else pair[::-1]

    others = [other for own, other in map(both, np.unique(p)) if own >= least]
    assert (found is None) == (not others)
    if others:
        assert both(found)[0] >= least
        assert both(found)[1] == pytest.approx(max(others))


def test_a_wished_threshold_is_what_predict_evaluate_and_python_decide_by(call, fitted_run):
    run = fitted_run()
    rows = run.folder.with_name("new.csv")
    status, out, _ = call("threshold", f"run={run.folder}", "precision=0.97")
    cut = float(re.search(r"threshold=([\d.]+)", out)[1])
    assert (status, "<- in use" in out) == (0, True)
    assert precision_score(run.oof["actual"] == "yes", run.oof["p_yes"] >= cut) >= 0.97
    given = f"run={run.folder}", f"data.path={rows}", f"threshold={cut}"
    assert call("predict", *given, "out=p.csv")[0] == call("evaluate", *given, "out=e.json")[0] == 0
    new, model = pd.read_csv(rows), load(run.folder)
    expected = model.predict_proba(new)[:, 1] >= cut
    assert expected.sum() < (model.predict(new) == "yes").sum()
    assert list(pd.read_csv("p.csv")["target"] == "yes") == list(expected)
    assert list(model.predict(new, threshold=cut) == "yes") == list(expected)
    with open("e.json") as file:
        facts = json.load(file)
    assert facts["threshold"] == cut
    assert facts["recall"] == pytest.approx(recall_score(new["target"] == "yes", expected))
    assert facts["scores"]["accuracy"] == pytest.approx(
        np.mean((new["target"] == "yes") == expected)
    )


def test_a_class_that_is_never_predicted_is_named(call, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.random(600)
    pd.DataFrame({"x": x, "y": np.where(rng.random(600) < 0.06 * x, "rare", "common")}).to_csv(
        "t.csv", index=False
    )
    quick = "search.rounds=1", "modules.candidates=0"
    _, out, err = call("fit", "data.path=t.csv", "data.target=y", "out=r", *quick)
    assert "At the threshold 0.5, 'rare' has precision undefined and recall 0.0%" in out
    report = (tmp_path / "r/report.html").read_text().replace("&#39;", "'")
    for said in (err, report, call("evaluate", "run=r", "data.path=t.csv")[2]):
        assert "never predicts 'rare'" in said


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("regression", ["threshold"], "predicts a number"),
        ("multiclass", ["predict", "threshold=0.4"], "more than two"),
        ("binary", ["predict", "threshold=40"], "from 0 to 1"),
        ("binary", ["predict", "threshold=0.4", "proba=true"], "Choose one"),
        ("binary", ["predict", "interval=0.9"], "predicts classes"),
        ("binary", ["threshold", "precision=0.9", "recall=0.9"], "not both"),
        ("regression", ["predict", "interval=90"], "such as 0.9"),
        ("regression", ["predict", "interval=0.9999"], "300 rows"),
        ("binary", ["predict", "keep=agge"], "Did you mean 'age'"),
    ],
)
def test_what_cannot_be_asked_is_refused(call, fitted_run, kind, arguments, message):
    folder = fitted_run(kind).folder
    rows = [f"data.path={folder.with_name('new.csv')}"] * (arguments[0] == "predict")
    status, out, err = call(*arguments, f"run={folder}", *rows)
    assert (status, out, message in err) == (2, "", True)


def test_format_1_has_thresholds(call, format_1):
    status, out, _ = call("threshold", f"run={format_1}", "recall=0.95")
    assert (status, "For recall 0.95: threshold=0." in out) == (0, True)
