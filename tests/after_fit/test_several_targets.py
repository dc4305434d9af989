"""`data.targets`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from spio.api.fit import fit
from spio.output.run_folder import Run

TARGETS = ["bought", "tier", "spend <b>", "rated"]


@pytest.fixture(scope="module")
def run(tmp_path_factory, make_table, quick_settings):
    """Two classes, three, a number, and a number that many rows lack."""
    folder = tmp_path_factory.mktemp("several")
    for name, seed in (("train", 0), ("new", 1)):
        kinds = "binary", "multiclass", "regression", "regression"
        table = make_table(seed=seed).drop(columns="target").assign(id=range(300))
        for target, kind in zip(TARGETS, kinds, strict=True):
            table[target] = make_table(kind, seed=seed)["target"]
        table["rated"] = (table["age"] + table["rated"]).where(table.index % 3 > 0)
        table.to_csv(folder / f"{name}.csv", index=False)
    table.drop(columns=TARGETS).to_csv(folder / "test.csv", index=False)
    sample = pd.DataFrame({"id": range(299, -1, -1), "rated": 0, "bought": 0.5, "tier": "low"})
    sample.assign(**{"spend <b>": 0}).to_csv(folder / "sample_submission.csv", index=False)
    files = f"data.path={folder / 'train.csv'}", f"data.test={folder / 'test.csv'}"
    keys = f"data.targets={','.join(TARGETS)}", "data.holdout=0.2", f"out={folder / 'run'}"
    return fit(quick_settings(*files, *keys))


def test_no_target_is_a_feature_and_rows_that_are_shared_have_one_split(run):
    assert [part.summary["task"] for part in run.parts] == [
        "binary",
        "multiclass",
        *["regression"] * 2,
    ]
    assert {tuple(part.schema.kinds) for part in run.parts} == {
        ("age", "income", "region", "member")
    }
    assert [part.summary["rows"] for part in run.parts] == [240, 240, 240, 160]
    assert len({tuple(part.oof["row"]) for part in run.parts[:3]}) == 1
    fitted = [sum(e["event"] == "features" for e in part.events) for part in run.parts]
    assert fitted[0] > 0 and fitted[1:3] == [0, 0]
    for own in run.summary["targets"]:
        sign = 1 if own["metric"] == "roc_auc" else -1
        assert sign * own["holdout_score"] > sign * own["trivial_score"]


def test_one_submission_one_report_and_one_file_of_predictions(run, call):
    given = f"run={run.folder}", f"data.path={run.folder.with_name('test.csv')}"
    status, _, err = call("predict", *given, "proba=true", "interval=0.8", "keep=id", "out=p.csv")
    found, submission = pd.read_csv("p.csv"), pd.read_csv(run.folder / "submission.csv")
    assert (status, err) == (0, "")
    assert list(found)[:6] == ["id", "bought", "tier_high", "tier_low", "tier_mid", "spend <b>"]
    assert list(found)[-2:] == ["rated_lower", "rated_upper"]
    assert list(submission) == ["id", "rated", "bought", "tier", "spend <b>"]
    same = ["id", "bought", "rated", "spend <b>"]
    np.testing.assert_allclose(submission[same][::-1], found[same])
    report = (run.folder / "report.html").read_text()
    assert ("spend &lt;b&gt;" in report, "spend <b>" in report) == (True, False)


def test_the_other_commands_take_every_target_or_name_the_folder_of_one(run, call, tmp_path):
    given = f"run={run.folder}", f"data.path={run.folder.with_name('new.csv')}"
    assert call("evaluate", *given, "out=e.json")[0] == 0
    assert list(json.loads((tmp_path / "e.json").read_text())["targets"]) == TARGETS
    assert call("drift", *given)[0] == call("threshold", given[0], "recall=0.9")[0] == 0
    status, _, err = call("explain", *given)
    assert (status, "targets/1-bought" in err) == (2, True)


@pytest.mark.slow
def test_it_is_exported_retrained_refitted_and_resumed(run, call, in_export, tmp_path):
    rows = run.folder.with_name("new.csv")
    call("predict", f"run={run.folder}", f"data.path={rows}", "out=p.csv")
    in_export(run.folder, "pipeline.py", "predict", rows, "../e.csv")
    assert (tmp_path / "e.csv").read_bytes() == (tmp_path / "p.csv").read_bytes()
    in_export(run.folder, "pipeline.py", "train", rows)
    in_export(run.folder, "-m", "pytest", "-k", "not spark")
    status, out, err = call("refit", f"run={run.folder}", f"data.path={rows}", "out=new")
    assert (status, out.count("for the old model")) == (0, 4), err
    assert call("report", "run=new")[0] == 0
    cut = shutil.copytree(run.folder, tmp_path / "cut")
    shutil.rmtree(cut / "targets/3-spend-b")
    (cut / "summary.json").unlink()
    status, _, err = call("fit", "out=cut", "resume=true")
    assert status == 0, err
    assert Run.open(cut, several=True).summary["targets"] == run.summary["targets"]


@pytest.mark.slow
def test_features_that_were_fitted_for_all_leak_no_target_into_another(call):
    """Two equal targets of pure noise, and labels that a feature plan could memorise."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {name: [f"{name}{n}" for n in rng.integers(0, 400, 1500)] for name in "pq"}
    )
    table["a"] = table["b"] = rng.integers(0, 2, 1500)
    table.to_csv("t.csv", index=False)
    call("fit", "data.path=t.csv", "data.targets=a,b", "out=r", "search.rounds=2")
    for part in Run.open("r", several=True).parts:
        assert "structure" in {plan["name"] for plan in part.summary["plans"]}
        assert part.leaderboard["score"].max() < 0.58


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["data.targets=age,age"], "twice"),
        (["data.targets=age,incom"], "Did you mean 'income'"),
        (["data.targets=age,income", "data.target=age"], "not both"),
        (["data.targets=age,income", "metric=f1"], "none of the targets"),
    ],
)
def test_refusals(call, make_table, keys, message):
    make_table().to_csv("t.csv", index=False)
    status, _, err = call("fit", "data.path=t.csv", *keys)
    assert (status, message in err) == (2, True)
