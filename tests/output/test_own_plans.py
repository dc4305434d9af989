"""docs/plans.md, run as it is written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from spio.output.run_folder import Run

GUIDE = (Path(__file__).parents[2] / "docs" / "plans.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_guides_plans_and_metric_are_used(tmp_path, run_spio):
    files = dict(re.findall(r"Save (?:it )?as `(\w+\.py)`.*?```python\n(.*?)```", GUIDE, re.DOTALL))
    assert len(files) == 4
    for name, code in files.items():
        (tmp_path / name).write_text(code)
    command = shlex.split(re.search(r"```sh\nspio (.*)\n", GUIDE)[1])
    keys = re.findall(r"`(modules\.[a-z_]+\.plans=\[\w+\.py\])`", GUIDE)
    only_ours = ["modules.candidates=0", "search.rounds=1", "budget.seconds=200"]

    done = run_spio(*command, *(key for key in keys if "tuning" in key), *only_ours, "out=a")
    assert done.returncode == 0, done.stderr
    run = Run.open(tmp_path / "a")
    assert_raced(run, {"bill_shape", "small_trees"})
    assert (run.summary["metric"], run.summary["higher_is_better"]) == ("costs:mistakes", False)
    wrong = run.oof["actual"] != run.oof["prediction"]
    by_hand = np.mean(wrong * np.where(run.oof["actual"] == "male", 3, 1))
    assert run.summary["score"] == pytest.approx(by_hand)
    assert "Within a species males are larger" in (run.folder / "report.html").read_text("utf-8")

    metric = re.search(r"`(metric=sklearn\S+)`", GUIDE)[1]
    done = run_spio("fit", *(key for key in keys if "model" in key), metric, *only_ours, "out=b")
    assert done.returncode == 0, done.stderr
    run = Run.open(tmp_path / "b")
    assert_raced(run, {"plain_boosting"})
    assert run.summary["higher_is_better"] and run.summary["score"] > 0.5


def assert_raced(run, names):
    ours = [plan for plan in run.summary["plans"] if plan["source"] == "user"]
    assert {plan["name"] for plan in ours} == names
    assert all(plan["status"] in ("kept", "dropped") and plan["gain"] is not None for plan in ours)
