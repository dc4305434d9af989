import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spio.api.fit import fit
from spio.cli.config import fit_settings
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.output.summary import path_plans
from spio.runtime.errors import InputError
from spio.search.start import Start
from spio.search.study import Study

RATIO = """
from sklearn.preprocessing import FunctionTransformer


def ratio(X):
    return X.assign(ratio=X.a / X.b)


def build(task):
    return FunctionTransformer(ratio)
"""


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_run_begins_from_the_plans_of_another_which_stays_as_it_was(tmp_path, quick_settings):
    for seed in (0, 1):
        a, b = np.random.default_rng(seed).lognormal(0, 0.5, (2, 300))
        pd.DataFrame({"a": a, "b": b, "y": a / b}).to_csv(tmp_path / f"{seed}.csv", index=False)
    (tmp_path / "ratio.py").write_text(RATIO)
    keys = [f"data.path={tmp_path}/0.csv", "data.target=y", "metric=mae", f"out={tmp_path}/old"]
    plan = f"modules.feature_engineering.plans={tmp_path}/ratio.py"
    fit(quick_settings(*keys, plan), report=False)
    (tmp_path / "ratio.py").unlink()
    before = contents(tmp_path / "old")

    keys = [f"start={tmp_path}/old", f"data.path={tmp_path}/1.csv", f"out={tmp_path}/new"]
    summary = fit(quick_settings(*keys), report=False).summary
    assert "ratio" in [p["name"] for p in path_plans(summary, summary["members"][0]["plans"])]
    assert summary["metric"] == "mae" and contents(tmp_path / "old") == before


def test_the_table_is_inherited_as_far_as_the_task_is_the_same(fitted_run):
    run = fitted_run()
    start, old = f"start={run.folder}", run.config["data"]
    same, moved = fit_settings([start]).data, fit_settings([start, "data.path=new.csv"]).data
    assert (same.path, same.target, same.test) == (old["path"], "target", old["test"])
    assert (moved.path, moved.target, moved.test) == ("new.csv", "target", None)
    other = fit_settings([start, "data.target=age"]).data
    assert (other.path, other.target, other.test) == (old["path"], "age", None)


@pytest.mark.parametrize("format", [1, 2])
def test_every_stored_format_can_be_started_from(format):
    start = Start.read(str(Path(__file__).parents[1] / f"shell/stored_run/{format}"))
    assert start.chosen and all(plan.lineage[0].module == "preprocessing" for plan in start.chosen)


def test_a_run_without_a_model_is_refused(fitted_run, tmp_path):
    shutil.copy(fitted_run().folder / "config.yaml", tmp_path)
    with pytest.raises(InputError, match="holds no run with a model"):
        fit(fit_settings([f"start={tmp_path}", f"out={tmp_path}/new"]))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("fingerprint", "then"), [("same", 7), ("other", 2)])
def test_a_study_goes_on_from_the_best_trials_and_skips_starts_that_it_knows(fingerprint, then):
    space = {"depth": {"low": 1, "high": 9}}
    code = f"SPACE = {json.dumps(space)}\nSTARTS = [{{'depth': 2}}, {{'depth': 7}}]"
    trials = [
        {"family": "f", "point": {"depth": n}, "loss": 1 / n, "same_table": True}
        for n in (2, 3, 4, 5)
    ]
    journal = Journal()
    journal.append("start", fingerprint=fingerprint)
    Start((), tuple(trials), "same").hand_on(journal)
    study = Study(Plan("tuning", "study", code, ""), 0, journal.events[1:])
    assert [study.ask()[1]["depth"] for _ in range(4)] == [5, 4, 3, then]
