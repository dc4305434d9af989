"""A plan that asks for a column's original cells, from the search to the export."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spio import load
from spio.api.fit import fit
from spio.core.task import originals_asked
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import Labels, Recipe, apply_prefix, fit_prefix

GUIDE = (Path(__file__).parents[2] / "docs" / "plans.md").read_text(encoding="utf-8")
PLAN = re.search(r"## Original cells.*?```python\n(.*?)```", GUIDE, re.DOTALL)[1]
PASS = "from sklearn.preprocessing import FunctionTransformer as F\ndef build(task): return F()\n"


def test_only_the_plan_that_asks_sees_them():
    X = pd.DataFrame({"Ram": [8, np.nan] * 5, "Ram (original)": ["8GB", "512MB"] * 5})

    def fitted(plan):
        code = {"preprocessing": PASS, "feature_engineering": plan}
        recipe = Recipe("regression", 0, "rmse", {"Ram": "numeric"}, 0, code)
        return fit_prefix(recipe, X, Labels(np.arange(10.0)))

    prefix, frames = fitted(PLAN)
    assert [list(frame) for frame in frames.values()] == [["Ram"]] * 3
    assert list(apply_prefix(prefix, X[1:3]).Ram) == [0.5, 8]
    assert list(apply_prefix(fitted(PASS)[0], X)) == ["Ram"]
    with pytest.raises(PlanError, match=r"task\.columns.*'price'"):
        fitted(PASS + "ORIGINAL_CELLS = ['price']")
    with pytest.raises(PlanError, match="must be a list"):
        fitted(PASS + "ORIGINAL_CELLS = 'Ram'")
    assert originals_asked([PLAN], ["Ram", "Ram (original)"]) == ()


@pytest.mark.slow
def test_from_the_search_to_the_export(tmp_path, quick_settings, run_spio):
    rng = np.random.default_rng(0)
    size = rng.integers(2, 400, 400)
    price = size + rng.normal(0, 15, 400)
    ram = [f"{n * 1024}MB" if rng.random() < 0.3 else f"{n}GB" for n in size]
    shape = [str(vector) for vector in rng.normal(size=(400, 2)).tolist()]
    table = pd.DataFrame({"Ram": ram, "shape": shape, "price": price})
    table.to_csv(train := tmp_path / "train.csv", index=False)
    (tmp_path / "gigabytes.py").write_text(PLAN)
    keys = [f"data.path={train}", f"data.test={train}", "data.target=price", "data.holdout=0.2"]
    keys += [
        f"modules.feature_engineering.plans=[{tmp_path / 'gigabytes.py'}]",
        "data.types.Ram=numeric",
    ]
    keys += [
        "modules.candidates=0",
        "search.rounds=1",
        "budget.seconds=200",
        "checks.latency_ms=5000",
    ]
    run = fit(quick_settings(*keys, f"out={tmp_path / 'run'}"))
    assert run.schema.originals == ("Ram",)
    assert run.summary["holdout_score"] < 30
    assert not [text for text in run.summary["warnings"] if "The model is saved, but" in text]
    model = load(run.folder)
    expected = model.predict(table)
    np.testing.assert_allclose(pd.read_csv(run.folder / "submission.csv").price, expected, 1e-4)
    assert sorted(model.explain(table.iloc[0]).table.column) == sorted(run.schema.kinds)

    assert run_spio("export", "run=run", "out=export").returncode == 0
    for command in (
        ["pipeline.py", "predict", train, "out.csv"],
        ["pipeline.py", "train", train],
        ["-m", "pytest", "-k", "stored_predictions"],
    ):
        subprocess.run([sys.executable, *command], cwd=tmp_path / "export", check=True)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "export/out.csv").price, expected, 1e-4)
