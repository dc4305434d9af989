"""`refit`."""

import pandas as pd
import pytest

from spio.output.run_folder import Run

STRICT = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import LabelEncoder

class Step(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.regions_ = LabelEncoder().fit(X["region"])  # which refuses a new one
        return self

    def transform(self, X):
        return X.assign(region=self.regions_.transform(X["region"]), cents=X["income"] % 1)

def build(task):
    return Step()
"""


def test_the_same_pipelines_learn_the_new_world_and_are_compared_on_unseen_rows(
    call, fitted_run, make_table
):
    old = fitted_run("regression")
    newer = make_table("regression", 900, seed=2).assign(target=lambda t: t["target"] + t["age"])
    both = pd.concat([make_table("regression")[:50], newer.replace("east", "west")])
    both.assign(member=True, extra=both["target"]).to_csv("both.csv", index=False)
    before = {file: file.read_bytes() for file in old.folder.rglob("*.json")}
    status, out, err = call("refit", f"run={old.folder}", "data.path=both.csv", "out=new")
    assert status == 0, err
    new = Run.open("new")
    assert (new.summary["members"], new.schema.kinds) == (old.summary["members"], old.schema.kinds)
    assert "west" in new.schema.columns[2].levels
    facts = new.summary["refit"]
    assert facts["old_score"] > 3 * facts["score"]
    for said in (out, (new.folder / "report.html").read_text()):
        assert "that neither was trained on" in said
        assert "less error" in said
    assert before == {file: file.read_bytes() for file in old.folder.rglob("*.json")}


def test_rows_that_the_old_model_was_trained_on_are_left_out_of_the_comparison(
    call, fitted_run, make_table
):
    pd.concat([make_table(rows=200, seed=3), make_table()]).to_csv("both.csv", index=False)
    assert call("refit", f"run={fitted_run().folder}", "data.path=both.csv", "out=new")[0] == 0
    summary = Run.open("new").summary
    assert (summary["rows"], summary["refit"]["rows"], summary["refit"]["unseen"]) == (
        500,
        200,
        True,
    )


def test_a_missing_column_is_named_and_no_folder_is_left(call, fitted_run, make_table, tmp_path):
    make_table().drop(columns="age").to_csv("t.csv", index=False)
    status, _, err = call("refit", f"run={fitted_run().folder}", "data.path=t.csv", "out=new")
    assert (status, "'age'" in err, (tmp_path / "new").exists()) == (2, True, False)


@pytest.mark.slow
def test_an_old_model_that_fails_on_the_new_rows_does_not_cost_the_new_one(
    call, make_table, tmp_path
):
    (tmp_path / "plan.py").write_text(STRICT)
    table = make_table("regression").dropna().assign(target=lambda t: t["income"] % 1)
    table.to_csv("old.csv", index=False)
    table.replace("east", "west").to_csv("new.csv", index=False)
    keys = ["data.target=target", "search.rounds=1", "modules.candidates=0", "checks.gate=false"]
    keys += ["modules.feature_engineering.plans=[plan.py]", "out=old"]
    assert call("fit", "data.path=old.csv", *keys)[0] == 0
    status, _, err = call("refit", "run=old", "data.path=new.csv", "out=new")
    assert status == 0 and "not compared with the old one" in err, err
    assert "refit" not in Run.open("new").summary and (tmp_path / "new/report.html").is_file()
