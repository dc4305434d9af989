"""`fit`, `predict` and `evaluate`, as a user types them."""

import io
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from sklearn import metrics

from spio.cli import COMMANDS
from spio.core.settings import Settings
from spio.core.settings.keys import all_keys
from spio.output.progress import Display
from spio.output.terminal import number

QUICK = ["search.rounds=1", "modules.candidates=0"]


def test_help_imports_no_library(spio_environment):
    program = (
        "import sys; from spio.cli import COMMANDS, dispatch\n"
        "assert not any(dispatch([*name, '--help']) for name in [[], *zip(COMMANDS)])\n"
        "heavy = {'numpy', 'pandas', 'sklearn', 'hydra', 'rich'} & set(sys.modules)\n"
        "assert not heavy, heavy"
    )
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=spio_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"usage: spio {name}" in done.stdout for name in COMMANDS)


def test_the_manual_has_every_key():
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    keys = [key.split(".") for key in all_keys(Settings)]
    names = {".".join([key[0], "NAME", key[2]] if len(key) == 3 else key) for key in keys}
    assert {name for name in names if name not in manual} == set()


def test_fit_needs_no_argument_and_its_next_command_works(run_spio, call, tmp_path):
    done = run_spio("fit", *QUICK)
    assert done.returncode == 0, done.stderr
    for part in ("Columns", "Leaderboard", "Chosen", "Validation roc_auc: 0.9", "+/-"):
        assert part in done.stdout
    assert "best roc_auc" in done.stderr
    assert "\x1b" not in done.stderr
    assert any(line.startswith("warning:") and "11" in line for line in done.stderr.splitlines())
    following = shlex.split(done.stdout.splitlines()[-1])
    assert following[1:4] == ["-m", "spio", "predict"]
    assert call(*following[3:])[0] == 0
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert (len(predictions), set(predictions["sex"])) == (344, {"female", "male"})


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_live_line(tmp_path, spio_environment):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "spio", "fit", *QUICK]
    environment = spio_environment() | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # as Linux tells that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0
    assert b"fits  best roc_auc" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")  # the cursor is back


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fti", "Did you mean 'fit'?"),
        ("fit data.path=absent.csv data.target=y", "absent.csv"),
        ("fit data.path={train} data.target=Targte", "Did you mean 'target'?"),
        ("fit data.path={train}", "data.target"),
        ("fit data.target=Survived", "Add data.path="),
        ("fit data.path={train} data.target=target metric=rmse", "does not suit a binary task"),
        ("fit data.path={train} data.target=target data.test=absent.csv", "absent.csv"),
        ("fit sead=1", "Did you mean 'seed'?"),
        ("fit out=typo resume=true", "no run to resume"),
        ("fit out={run}", "already holds a run"),
        ("predict data.path={test}", "'run' is needed"),
        ("predict run={run}", "data.path"),
        ("predict run={run} data.path=https://example.invalid/a.csv", "is a URL"),
        ("predict run=absent data.path={test}", "no run folder"),
        ("predict run={run} data.path={test} out={test}", "would overwrite"),
        ("predict run={run} data.path={test} out=.", "is a folder"),
        ("evaluate run={run} data.path={test}", "'target'"),
        ("evaluate run={run} data.path={train} metric=auc", "Did you mean 'roc_auc'?"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(call, fitted_run, tmp_path, arguments, message):
    run = fitted_run().folder
    files = {name: run.parent / f"{name}.csv" for name in ("train", "test")}
    status, printed, errors = call(*(word.format(run=run, **files) for word in arguments.split()))
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert errors.startswith("error: ")
    assert message in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_evaluate_scores_what_predict_writes(call, fitted_run, tmp_path, kind):
    run = fitted_run(kind)
    new = run.folder.parent / "new.csv"
    keys, actual = [f"run={run.folder}", f"data.path={new}"], pd.read_csv(new)["target"]
    assert call("predict", *keys, "out=a folder/out (1).csv")[0] == 0
    predicted = pd.read_csv(tmp_path / "a folder" / "out (1).csv")["target"]
    status, printed, _ = call("evaluate", *keys, "out=scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())["scores"]
    assert (status, next(iter(scores))) == (0, run.summary["metric"])
    assert all(number(score) in printed for score in scores.values())
    status, printed, _ = call("predict", *keys, "proba=true")
    if kind == "regression":
        assert status == 2
        assert scores["r2"] == pytest.approx(metrics.r2_score(actual, predicted))
        assert scores["r2"] > 0.6
    else:
        proba = pd.read_csv(io.StringIO(printed))[sorted(set(actual))]
        assert scores["log_loss"] == pytest.approx(metrics.log_loss(actual, proba), abs=1e-5)
        assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(actual, predicted))
        assert scores["accuracy"] > 0.6


def test_predict_writes_parquet_if_the_name_says_so(call, fitted_run, tmp_path):
    run = fitted_run()
    keys = [f"run={run.folder}", f"data.path={run.config['data']['test']}"]
    for more in ([], ["proba=true"]):
        assert call("predict", *keys, *more, "out=p.parquet")[0] == 0
        printed = pd.read_csv(io.StringIO(call("predict", *keys, *more)[1]))
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "p.parquet"), printed)


def test_an_export_given_as_a_run_is_called_an_export(call, fitted_run, tmp_path):
    run = fitted_run()
    assert call("export", f"run={run.folder}", "out=shipped")[0] == 0
    status, _, errors = call("predict", "run=shipped", f"data.path={run.config['data']['test']}")
    assert status == 2
    assert "shipped is an export" in errors
    assert "python-calamine==" in (tmp_path / "shipped" / "requirements.txt").read_text()


def test_the_submission_holds_the_models_predictions(call, fitted_run):
    run = fitted_run("regression")
    printed = call("predict", f"run={run.folder}", f"data.path={run.config['data']['test']}")[1]
    submission = pd.read_csv(run.folder / "submission.csv")
    pd.testing.assert_series_equal(
        submission["target"], pd.read_csv(io.StringIO(printed))["target"]
    )


def test_resuming_a_finished_run_changes_nothing_and_says_so(call, fitted_run):
    run = fitted_run()
    before = (run.folder / "summary.json").read_bytes()
    status, printed, errors = call("fit", f"out={run.folder}", "resume=true")
    assert (status, (run.folder / "summary.json").read_bytes()) == (0, before)
    assert "Validation roc_auc" in printed
    assert "had already ended" in errors


def test_a_call_from_python_is_not_charged_for_the_age_of_its_process(call, monkeypatch):
    monkeypatch.setattr("spio.cli._started", time.monotonic() - 1e6)
    assert call("fit", "search.rounds=1", "modules.candidates=0", "out=run")[0] == 0
    assert json.loads(Path("run/summary.json").read_text())["seconds"] < 1e6


def test_a_name_cannot_steer_the_terminal(capsys):
    Display()({"event": "warning", "at": 0.0, "text": "Column '\x1b[2J\nx' is empty."})
    assert capsys.readouterr().err == "warning: Column '\\x1b[2J\\nx' is empty.\n"
