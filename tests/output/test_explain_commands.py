"""`spio explain` and `spio report`, and the same from Python."""

import json
import shutil

import pandas as pd
import pytest
import yaml

import spio
from spio.cli import dispatch


@pytest.fixture
def folder(fitted_run, tmp_path):
    """A copy of a run, with train.csv and new.csv beside it."""
    shutil.copytree(fitted_run("binary").folder.parent, tmp_path / "copy")
    return tmp_path / "copy" / "run"


def test_importance_on_new_rows_is_the_same_from_python(folder, capsys):
    new, out = folder.parent / "new.csv", folder.parent / "importance.csv"
    assert dispatch(["explain", f"run={folder}", f"data.path={new}", f"out={out}"]) == 0
    assert "120 rows of new.csv" in capsys.readouterr().out
    written, rows = pd.read_csv(out), pd.read_csv(new)
    assert written["column"].tolist()[::3] == ["age", "member"]
    table = spio.load(folder).importance(rows.drop(columns="target"), rows["target"])
    assert table["importance"].tolist() == pytest.approx(written["importance"].tolist())


def test_a_rows_effects_add_up_to_its_prediction(folder, capsys):
    test, out = folder.parent / "test.csv", folder.parent / "reasons.csv"
    arguments = [f"run={folder}", f"data.path={test}", "row=3", "label=yes", f"out={out}"]
    assert dispatch(["explain", *arguments]) == 0
    assert "The probability of yes is" in capsys.readouterr().out
    model, rows = spio.load(folder), pd.read_csv(test)
    reasons = model.explain(rows.iloc[3], label="yes")
    assert reasons.prediction == model.predict(rows)[3]
    assert reasons.value == pytest.approx(model.predict_proba(rows)[3, 1])
    assert reasons.average + reasons.table["effect"].sum() == pytest.approx(reasons.value)
    assert pd.read_csv(out)["effect"].tolist() == pytest.approx(reasons.table["effect"].tolist())
    assert dict(zip(reasons.table["column"], reasons.table["value"], strict=True)) == dict(
        rows.iloc[3]
    )


@pytest.mark.filterwarnings("ignore:Column .region. has 1 category")
def test_age_raises_the_number_for_the_old_and_lowers_it_for_the_young(fitted_run):
    model = spio.load(fitted_run("regression").folder)
    row = {"income": 22_000.0, "region": "<i>west</i>", "member": True}
    old, young = (model.explain(row | {"age": age}) for age in (78, 20))
    assert old.table["column"][0] == young.table["column"][0] == "age"
    assert old.table["effect"][0] > 8 and young.table["effect"][0] < -8
    assert old.label is None and old.prediction == old.value
    assert "&lt;i&gt;west" in old._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["row=300"], "rows 0 to 299"),
        (["row=-1"], "no row -1"),
        (["row=0", "label=yess"], "Did you mean 'yes'?"),
        (["label=yes"], "goes with row="),
        (["data.path=test.csv"], "target"),
        (["data.path=new.csv", "out=new.csv"], "overwrite"),
        (["data.path=nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_arguments_get_one_line(folder, capsys, monkeypatch, arguments, words):
    monkeypatch.chdir(folder.parent)
    assert dispatch(["explain", "run=run", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_the_training_table_is_never_scored_by_models_that_learnt_it(folder):
    moved = shutil.move(folder.parent / "train.csv", folder.parent / "moved.csv")
    for arguments in ([], [f"data.path={moved}"]):
        (folder / "importance.json").unlink(missing_ok=True)
        assert dispatch(["report", f"run={folder}", *arguments]) == 0
        stored = json.loads((folder / "importance.json").read_text())
        assert stored["where"].startswith("60 training rows, with the chosen paths fitted again")
        assert stored["columns"][0]["column"] == "age"
        assert stored["where"] in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("path", ["gone.csv", "other.csv"])
def test_the_report_is_still_written_without_its_table(folder, capsys, make_table, path):
    make_table(seed=5).to_csv(folder.parent / "other.csv", index=False)
    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["data"]["path"] = str(folder.parent / path)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "importance.json").write_text("{")
    assert dispatch(["report", f"run={folder}"]) == 0
    assert path in capsys.readouterr().err
    assert "Importance was not measured" in (folder / "report.html").read_text("utf-8")
    assert dispatch(["explain", f"run={folder}"]) == 2


def test_a_fitted_estimator_shows_its_summary_in_a_notebook(fitted_run):
    run = fitted_run("binary")
    html = spio.load(run.folder)._repr_mimebundle_()["text/html"]
    assert f"ROC AUC {run.summary['score']:.4f}" in html
    assert "lightgbm" in html and "<script" not in html
