"""`spio try` and `model.features`."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spio import load
from spio.api.fit import fit
from spio.cli import dispatch
from spio.harness.predicting import features
from spio.runtime.model import Model
from spio.workers.confine import obstacle

DIGITS = """\
from sklearn.preprocessing import FunctionTransformer

def add(X):
    return X.assign(last=X["ticket"] % 10)

def build(task):
    return FunctionTransformer(add)
"""
LEAK = """\
class Leak:
    def fit_transform(self, X, y):
        return X.assign(hint=y)

    def transform(self, X):
        return X.assign(hint=0.0)

def build(task):
    return Leak()
"""
MEAN = "from sklearn.dummy import DummyRegressor\ndef build(task): return DummyRegressor()\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory, quick_settings):
    folder, rng = tmp_path_factory.mktemp("try"), np.random.default_rng(0)
    table = pd.DataFrame({"ticket": rng.integers(10**5, size=1200), "size": rng.normal(size=1200)})
    table["y"] = table.ticket % 10 + 3 * table["size"] + rng.normal(size=1200)
    table.to_csv(folder / "train.csv", index=False)
    return fit(
        quick_settings(
            f"data.path={folder / 'train.csv'}", "data.target=y", f"out={folder / 'run'}"
        )
    )


@pytest.fixture
def tried(run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(code, *keys, file="my idea, 2.py"):
        Path(file).write_text(code)
        status = dispatch(["try", f"run={run.folder}", f"plan={file}", "out=try.json", *keys])
        facts = json.loads(Path("try.json").read_text()) if status == 0 else None
        return status, facts, "".join(capsys.readouterr())

    return call


def test_a_good_idea_is_measured_on_the_runs_folds_and_can_be_adopted(run, tried, run_spio):
    before = {file: file.read_bytes() for file in run.folder.rglob("*") if file.is_file()}
    status, facts, text = tried(DIGITS, "folds=99")
    assert (status, facts["passed"]) == (0, True)
    assert facts["base_score"] == pytest.approx(run.summary["score"], rel=1e-4)
    assert facts["gain"] == pytest.approx(1 - facts["score"] / facts["base_score"])
    assert facts["gain"] > 0.5 and 0 < facts["spread"] < 0.03 and "it helps" in text
    assert before == {file: file.read_bytes() for file in run.folder.rglob("*") if file.is_file()}

    words = shlex.split(text.splitlines()[-1])
    quick = ["out=next", "search.rounds=1", "modules.candidates=0"]
    assert run_spio(*words[words.index("fit") :], *quick).returncode == 0
    rows = pd.DataFrame({"ticket": [1234, 567], "size": [0.0, 1.0]}, index=["a", "b"])
    assert load("next").features(rows)["last"].to_dict() == {"a": 4, "b": 7}


def test_a_feature_made_from_the_rows_own_label_is_exposed(tried):
    status, facts, text = tried(LEAK, "folds=1")
    assert (status, facts["passed"]) == (0, False)
    assert "'hint' carries each training row's own label" in text and "adopt" not in text


def test_a_short_fit_still_gets_enough_rows_to_tell(tried):
    assert tried(DIGITS)[1]["rows"] >= 1000


def test_a_plan_that_fails_gets_its_error_and_line(tried):
    status, _, text = tried(DIGITS.replace('"ticket"', '"tiket"'))
    assert status == 2 and "KeyError: 'tiket'" in text and "line 4: return X.assign" in text
    status, _, text = tried("def build(task:\n")
    assert status == 2 and "line 1" in text


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("model_selection", MEAN),
        ("tuning", "SETTINGS = {'min_data_in_leaf': 5000}"),
        ("preprocessing", DIGITS.replace('assign(last=X["ticket"] % 10)', 'drop(columns="size")')),
    ],
    ids=["model", "tuning", "preprocessing"],
)
def test_another_modules_plan_replaces_the_paths_own(tried, module, code):
    _, facts, text = tried(code, f"module={module}", "folds=2")
    assert facts["gain"] < -0.2 and "it does harm" in text and f"modules.{module}.plans" in text


def test_the_table_may_move_but_not_change(run, tried):
    shutil.copy(run.config["data"]["path"], "moved.csv")
    assert "data.path=moved.csv" in tried(DIGITS, "data.path=moved.csv", "folds=1")[2]
    pd.read_csv("moved.csv")[1:].to_csv("other.csv", index=False)
    for file, cause in (
        ("other.csv", "does not read as the table"),
        ("no.csv", "is not at no.csv"),
    ):
        status, _, text = tried(DIGITS, f"data.path={file}")
        assert status == 2 and cause in text


@pytest.mark.skipif(bool(obstacle()), reason="needs confinement")
def test_the_features_of_an_llms_code_come_back_from_its_worker(fitted_run, make_table):
    run = fitted_run()
    rows = run.schema.conform(make_table())[0]
    written = Model((replace(run.model.members[0], generated=True),))
    pd.testing.assert_frame_equal(
        features(written, rows), run.model.features(rows), check_dtype=False
    )


def test_a_run_of_format_1_gives_its_features():
    stored = Path(__file__).with_name("stored_run")
    rows, model = pd.read_csv(stored / "1.csv"), load(stored / "1")
    made = model.features(rows[model.feature_names_in_])
    assert len(made) == len(rows) and set(made) <= set(rows) and made.shape[1] > 1
