"""Feature plans that stack, from the search to the export."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spio.api.fit import fit
from spio.cli.closing import closing_summary
from spio.core.evidence import Evidence
from spio.core.journal import Journal
from spio.core.plan import Plan, PlanPath
from spio.output.export.folder import write_export

PLAN = """\
from sklearn.preprocessing import FunctionTransformer

def add(X):
    return X.assign({name}_digits=X["{name}"].map(lambda n: sum(map(int, str(int(n))))))

def build(task):
    return FunctionTransformer(add)
"""


def plan(module, name, **more):
    return Plan(module, name, f"# {name}", "", **more)


def test_built_in_features_run_first_and_selection_last():
    features = [
        plan("feature_engineering", "plain", selects=True),
        plan("feature_engineering", "mine", source="user"),
        plan("feature_engineering", "ours"),
    ]
    last = plan("preprocessing", "clean").followed_by(
        *features, plan("model_selection", "trees"), plan("tuning", "defaults")
    )
    path = PlanPath(last.lineage)
    assert [each.name for each in path.prefix] == ["clean", "ours", "mine", "plain"]
    assert path["feature_engineering_2"].name == "mine"
    assert path.label == "clean > mine + ours > trees > defaults"

    evidence = Evidence(Journal())
    evidence.lead(path)
    other = evidence.path_for(plan("preprocessing", "other"))
    assert other.label == "other > mine + ours > trees > defaults"
    assert other.prefix_key != path.prefix_key


@pytest.fixture(scope="module")
def stacked(tmp_path_factory, quick_settings):
    """Two ideas that each explain half of the target."""
    folder, rng = tmp_path_factory.mktemp("stacked"), np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(10**5, 10**6, (400, 2)) + 0.5, columns=["a", "b"])
    table["y"] = table.map(lambda n: sum(map(int, str(int(n))))).sum(axis=1) + rng.normal(size=400)
    table.to_csv(folder / "train.csv", index=False)
    for name in "ab":
        (folder / f"{name}.py").write_text(PLAN.format(name=name))
    keys = [f"data.path={folder / 'train.csv'}", "data.target=y", f"out={folder / 'run'}"]
    plans = f"modules.feature_engineering.plans=[{folder / 'a.py'},{folder / 'b.py'}]"
    return fit(quick_settings(*keys, plans, "optimizer=s", "budget.seconds=120")), table


@pytest.mark.slow
def test_a_good_idea_adds_to_the_winner(stacked):
    run, _ = stacked
    assert run.summary["score"] < 0.4 * run.summary["trivial_score"]  # one idea leaves 0.7
    (member,) = run.model.members
    assert len(member.recipe.transformers) == 4
    assert "a + b" in closing_summary(run) or "b + a" in closing_summary(run)
    assert (run.folder / "report.html").exists() and run.summary["warnings"] == []


@pytest.mark.slow
def test_an_export_holds_the_whole_stack_and_trains_it_again(stacked, tmp_path):
    run, table = stacked
    write_export(run, tmp_path)
    (member,) = json.loads((tmp_path / "members.json").read_text())
    files = [member[f"feature_engineering_{n}"].rpartition("_")[2] for n in (1, 2, 3)]
    assert sorted(files[:2]) == ["a.py", "b.py"] and files[2] == "plain.py"
    train = run.folder.parent / "train.csv"
    for command in (["train", train], ["predict", train, "out.csv"]):
        subprocess.run([sys.executable, "pipeline.py", *command], cwd=tmp_path, check=True)
    assert (pd.read_csv(tmp_path / "out.csv")["y"] - table["y"]).std() < 0.4 * table["y"].std()
