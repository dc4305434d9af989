"""`data.positive`, and what a submission holds."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from spio import InputError, SPIOClassifier, load
from spio.api.inputs import read_inputs
from spio.cli import dispatch
from spio.core.settings.data import DataSettings
from spio.core.settings.files import settings_from
from spio.data.submission import Submission
from spio.grace.table import read_rows
from spio.runtime.io.reading import read_table

ONE_SIDED = "f1", "average_precision", "sklearn.metrics:recall_score"


@pytest.fixture
def inputs(make_table):
    def read(labels, **keys):
        table = make_table(rows=60)
        table["target"] = np.where(table["target"] == "yes", *labels)
        keys = {key if key == "metric" else f"data.{key}": value for key, value in keys.items()}
        return read_inputs(table, settings_from({"data.target": "target", **keys}))

    return read


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (("fraud", "legit"), "Fraud", ("legit", "fraud")),
        (("fraud", "legit"), "legit", ("fraud", "legit")),
        ((0, 1), np.int64(0), ("1", "0")),
        ((1.0, 2.0), 1, ("2.0", "1.0")),
        ((False, True), False, ("True", "False")),
    ],
)
def test_the_positive_class_is_the_second(labels, positive, classes, inputs, make_table):
    found = inputs(labels, positive=positive, metric="f1")
    assert found.data.task.classes == found.data.schema.classes == classes
    first = np.array(classes)[found.data.table.y] == str(labels[0])
    assert first.tolist() == (make_table(rows=60)["target"] == "yes").tolist()
    assert not any("positive" in text for text in found.warnings)


@pytest.mark.parametrize("metric", [*ONE_SIDED, "roc_auc", "f1_macro"])
@pytest.mark.parametrize("labels", [("fraud", "legit"), (1, 2), ("Yes", "No"), (-1, 1), (0, 1)])
def test_a_guess_that_matters_is_warned_of(labels, metric, inputs):
    warned = [text for text in inputs(labels, metric=metric).warnings if "data.positive" in text]
    assert len(warned) == (metric in ONE_SIDED and labels[0] in ("fraud", 1))
    assert all(f"takes '{labels[1]}' for the positive class" in text for text in warned)


def test_a_wrong_label_or_task_is_explained(inputs):
    with pytest.raises(InputError, match="Did you mean 'fraud'"):
        inputs(("fraud", "legit"), positive="fruad")
    with pytest.raises(InputError, match="two classes, and the target is a quantity"):
        inputs((1, 2), positive=1, task="regression")


@pytest.mark.slow
def test_the_class_holds_through_every_command(fitted_run, tmp_path, capsys):
    run = fitted_run("binary", "data.positive=no", "metric=f1")
    oof, new = pd.read_csv(run.folder / "oof.csv"), run.folder.parent / "new.csv"
    assert run.summary["score"] == pytest.approx(
        f1_score(oof["actual"], oof["prediction"], pos_label="no")
    )
    model, X = load(run.folder), pd.read_csv(new)
    y, out = X.pop("target"), tmp_path / "scores.json"
    assert model.classes_.tolist() == ["no", "yes"]
    for place, label, keys in [(0, "no", []), (1, "yes", ["data.positive=yes"])]:
        given = [f"run={run.folder}", f"data.path={new}", f"out={out}", *keys]
        assert dispatch(["evaluate", *given]) == 0
        assert f"with '{label}' as the positive class" in capsys.readouterr().out
        scores = json.loads(out.read_text())["scores"]
        assert scores["f1"] == pytest.approx(f1_score(y, model.predict(X), pos_label=label))
        area = average_precision_score(y == label, model.predict_proba(X)[:, place])
        assert scores["average_precision"] == pytest.approx(area)
    assert "positive class: no" in (run.folder / "report.html").read_text("utf-8")
    shutil.copytree(run.folder, tmp_path / "run")
    assert dispatch(["export", f"run={tmp_path / 'run'}", f"out={tmp_path / 'export'}"]) == 0
    assert "the positive class, `no`" in (tmp_path / "export" / "README.md").read_text("utf-8")


def test_an_audit_scores_the_same_class(fitted_run):
    path = str(fitted_run("binary", "data.positive=no", "metric=f1").folder.parent / "train.csv")
    rows = read_rows(DataSettings(path=path, target="target", positive="no"), seed=0)
    assert (rows.y == 1).tolist() == (pd.read_csv(path)["target"] == "no").tolist()


def test_an_estimators_classes_stay_sorted(make_table):
    X = make_table()
    y = (X.pop("target") == "yes").astype("boolean")
    quick = {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False}
    model = SPIOClassifier(settings=quick | {"data.positive": False}).fit(X, y)
    assert (model.classes_.tolist(), model.summary_["classes"]) == (
        [False, True],
        ["True", "False"],
    )
    assert model.predict(X).dtype == bool
    assert ((model.predict_proba(X)[:, 1] > 0.5) == y).mean() > 0.8


@pytest.mark.parametrize(
    ("labels", "sample", "metric", "expected", "warning"),
    [
        ((0, 1), [0, 0], "roc_auc", "0.75 0.125", None),
        ((0, 1), [1, 1], "log_loss", "0.75 0.125", None),
        (("no", "yes"), ["no", "no"], "roc_auc", "0.75 0.125", None),
        (("cat", "dog"), [0, 0], "roc_auc", "0.75 0.125", "takes 'dog' for the positive class"),
        ((0, 1), [0, 1], "roc_auc", "1 0", "holds labels"),
        ((0, 1), None, "roc_auc", "1 0", "holds labels"),
        ((0, 1), [0, 0], "f1", "1 0", None),
        ((0, 1), [0, 0], None, "1 0", "set metric=roc_auc"),
        ((False, True), [False, False], None, "True False", None),
        ((0, 1), None, None, "1 0", None),
    ],
)
def test_a_submission_holds_what_its_metric_scores(
    labels, sample, metric, expected, warning, inputs, tmp_path
):
    found = inputs(labels, metric=metric)
    if sample:
        pd.DataFrame({"target": sample}).to_csv(tmp_path / "sample_submission.csv", index=False)
    proba, wanted = np.array([[0.25, 0.75], [0.875, 0.125]]), not found.metric.needs_labels
    submission = Submission(found.data.schema, proba, proba.argmax(1), wanted, metric)
    frame = submission.frame(read_table(found.data.table.X.head(2)), tmp_path / "test.csv")
    assert frame.to_csv(index=False).split() == ["target", *expected.split()]
    assert [warning in text for text in submission.warnings] == [True] * bool(warning)
