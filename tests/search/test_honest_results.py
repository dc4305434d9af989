"""What a fit says of itself is true, and what it predicts is possible."""

import json

import numpy as np
import pandas as pd
import pytest

from spio import InputError, SPIOClassifier, SPIORegressor
from spio.runtime.pipeline import possible_range

QUICK = {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False}
METRICS = """\
import numpy as np

def touchy(y, predictions):
    if np.ptp(predictions) > {most}:
        raise ValueError("too bold")
    return np.mean(np.abs(y - predictions))

def broken(y, predictions):
    raise KeyError("oops")

touchy.higher_is_better = False
"""
MODEL = """\
from sklearn.linear_model import Ridge

def build(task):
    return Ridge({penalty})
"""


def fitted(kind, X, y, settings=(), **options):
    return kind(seconds=120, settings=QUICK | dict(settings), **options).fit(X, y)


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))


@pytest.mark.slow
def test_a_model_of_noise_says_so_and_a_good_one_does_not(X, tmp_path):
    with pytest.warns(UserWarning, match="no better than a constant"):
        model = fitted(SPIOClassifier, X, np.random.default_rng(1).integers(2, size=len(X)))
    model.save(tmp_path / "run")
    assert "no better than a constant" in (tmp_path / "run" / "report.html").read_text("utf-8")
    assert fitted(SPIOClassifier, X, X["a"] + X["b"] > 0).summary_["warnings"] == []


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("most", "chosen"), [(2.0, "shy"), (1e-9, None)])
@pytest.mark.slow
def test_a_metric_that_raises_costs_only_that_candidate(X, tmp_path, monkeypatch, most, chosen):
    name = f"touchy_{bool(chosen)}"
    (tmp_path / f"{name}.py").write_text(METRICS.format(most=most))
    monkeypatch.syspath_prepend(tmp_path)
    files = [tmp_path / "bold.py", tmp_path / "shy.py"]
    for file, penalty in zip(files, (1, 2000), strict=True):
        file.write_text(MODEL.format(penalty=penalty))
    own = {"modules.model_selection.plans": list(map(str, files))}
    model = fitted(SPIORegressor, X, X["a"] + X["b"], own, metric=f"{name}:touchy")
    summary = json.loads(json.dumps(model.summary_, allow_nan=False))
    assert {p["name"]: p["status"] for p in summary["plans"]}["bold"] == "failed"
    assert any("too bold" in warning for warning in summary["warnings"])
    (member,) = summary["members"]
    assert member["plans"]["model_selection"].startswith(chosen or "lightgbm")
    assert (summary["score"] is None) == (chosen is None)
    model.save(tmp_path / "run")
    assert (tmp_path / "run" / "report.html").exists()
    with pytest.raises(InputError, match="oops"):
        fitted(SPIORegressor, X, X["a"] + X["b"], metric=f"{name}:broken")


@pytest.mark.parametrize(("low", "high"), [(0, None), (None, 0), (0, 1), (-1, 1)])
@pytest.mark.slow
def test_predictions_stay_within_the_targets_limits(X, tmp_path, low, high):
    (tmp_path / "line.py").write_text(MODEL.format(penalty=1))
    own = {"modules.model_selection.plans": [str(tmp_path / "line.py")], "optimizer.k": 2}
    y = (X["a"] + X["b"]).clip(low, high)
    found = pd.Series(fitted(SPIORegressor, X, y, own).predict(5 * X))
    assert found.equals(found.clip(low, high)) and found.std() > 0.2


@pytest.mark.parametrize("seed", range(20))
def test_the_possible_range_holds_every_target(seed):
    rng = np.random.default_rng(seed)
    y = (rng.normal(size=300) * 10.0 ** rng.integers(-2, 3) + rng.integers(-9, 9)).round(seed % 3)
    low, high = possible_range(y)
    assert low <= y.min() and y.max() <= high
    assert possible_range(rng.normal(size=300)) == (-np.inf, np.inf)


@pytest.mark.parametrize("dates", [True, False])
@pytest.mark.slow
def test_a_trend_is_followed_past_the_training_rows(dates):
    rng, day = np.random.default_rng(0), np.arange(600)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D") if dates else day // 3 + 1900
    X = pd.DataFrame({"when": when, "promo": rng.integers(2, size=600)})
    y = 900 - 0.5 * day + 30 * X["promo"] + rng.normal(0, 5, 600)
    settings = {"data.time": "when", "modules.candidates": 1, "checks.gate": True}
    settings |= {f"modules.{module}.enabled": False for module in ("model_selection", "tuning")}
    model = fitted(SPIORegressor, X[:300], y[:300], settings)
    assert np.abs(model.predict(X[300:]) - y[300:]).mean() < 10  # a flat line is off by 75
