"""An export, used as its owner would.

It runs here with `import spio` made to fail. With SPIO_TEST_EXPORT_INSTALL=1 it runs in a new
environment that has only its requirements, which needs a package index.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import cache

import pandas as pd
import pytest

from spio.cli import dispatch
from spio.output.export.requirements import requirements


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """`python(export, *arguments)`: the interpreter, in that folder and without spio."""
    blocker = tmp_path_factory.mktemp("blocker")
    (blocker / "sitecustomize.py").write_text("import sys\nsys.modules['spio'] = None\n")

    @cache
    def interpreter(required):
        if not os.environ.get("SPIO_TEST_EXPORT_INSTALL"):
            return sys.executable
        home = tmp_path_factory.mktemp("environment")
        (home / "wanted.txt").write_text(required)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
        program = home / ("Scripts" if os.name == "nt" else "bin") / "python"
        install = [sys.executable, "-m", "pip", "--python", program, "install"]
        if shutil.which("uv"):
            install = ["uv", "pip", "install", "--python", program]
        subprocess.run([*install, "-qr", home / "wanted.txt"], check=True)
        return program

    def run(folder, *arguments, status=0):
        done = subprocess.run(
            [interpreter((folder / "requirements.txt").read_text()), *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(blocker), "PYTHONDONTWRITEBYTECODE": ""},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def exported(run, out):
    assert dispatch(["export", f"run={run.folder}", f"out={out}"]) == 0
    return out


@pytest.mark.slow
@pytest.mark.parametrize("which", ["selected", "ensemble", "llm"])
def test_its_tests_pass_and_it_predicts_as_spio_does(which, request, fitted_run, python, tmp_path):
    if which == "llm":
        run = request.getfixturevalue("marked_run")
        assert run.model.generated
    elif which == "ensemble":
        keys = ("modules.candidates=1", "modules.tuning.enabled=false", "budget.seconds=60")
        run = fitted_run("multiclass", "optimizer.k=3", "metric=f1_macro", *keys)
        assert len(run.model.members) > 1
    else:
        run = fitted_run("regression", "optimizer=s")
    folder = exported(run, tmp_path / "export")
    assert " passed" in python(folder, "-m", "pytest", "-q").stdout
    # As a spreadsheet saves it in much of Europe, with the columns in another order.
    rows = pd.read_csv(run.folder.parent / "test.csv").iloc[:, ::-1]
    rows.to_csv(tmp_path / "in.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    for proba in {False, bool(run.summary["classes"])}:
        files = [f"data.path={tmp_path / 'in.csv'}", f"out={tmp_path / 'spio.csv'}"]
        assert dispatch(["predict", f"run={run.folder}", *files, f"proba={proba}"]) == 0
        python(folder, "pipeline.py", "predict", "../in.csv", "../own.csv", *["--proba"] * proba)
        assert (tmp_path / "own.csv").read_bytes() == (tmp_path / "spio.csv").read_bytes()
        assert len(pd.read_csv(tmp_path / "own.csv")) == len(rows)


@pytest.mark.slow
def test_a_plan_can_be_changed_and_trained_as_the_readme_says(fitted_run, python, tmp_path):
    run = fitted_run("regression")
    folder, beside = exported(run, tmp_path / "export"), run.folder.parent
    (member,) = json.loads((folder / "members.json").read_text())
    plan = folder / member["feature_engineering"]
    assert f"`{member['feature_engineering']}`" in (folder / "README.md").read_text("utf-8")

    def keep(expression):
        plan.write_text(
            "from sklearn.preprocessing import FunctionTransformer\n"
            f"def features(X):\n    return {expression}\n"
            "def build(task):\n    return FunctionTransformer(features)\n"
        )

    def predictions():
        done = python(folder, "pipeline.py", "predict", beside / "test.csv", "out.csv")
        return pd.read_csv(folder / "out.csv")["target"].nunique(), done.stderr

    keep("X[['regoin']]")
    failed = python(folder, "pipeline.py", "train", beside / "train.csv", status=1)
    assert "line 3: return X[['regoin']]" in failed.stderr and "Traceback" not in failed.stderr
    distinct, said = predictions()
    assert distinct > 50 and "has changed" in said

    keep("X[['region']]")
    python(folder, "pipeline.py", "train", beside / "train.csv")
    assert predictions() == (3, "")

    keep("X[['age']] - X[['age']].mean()")
    python(folder, "pipeline.py", "train", beside / "train.csv")
    failures = python(folder, "-m", "pytest", "-q", status=1).stdout.split("FAILED")[1:]
    assert failures and all("test_batch_independence" in line for line in failures)


@pytest.mark.slow
def test_its_command_refuses_bad_input_in_one_line(fitted_run, python, tmp_path):
    folder = exported(fitted_run("binary"), tmp_path / "export")
    (folder / "in.csv").write_text("age,income\n30,100\n")
    for arguments, words in [
        (["in.csv", "out.csv"], "region"),
        (["in.csv", "in.csv"], "overwrite"),
        (["in.csv", "out.csv", "--decimal", "dot"], "--decimal takes"),
    ]:
        (line,) = python(folder, "pipeline.py", "predict", *arguments, status=2).stderr.splitlines()
        assert words in line
    assert not (folder / "out.csv").exists()


def test_nothing_is_overwritten_and_a_damaged_run_leaves_nothing(fitted_run, tmp_path, capsys):
    run = shutil.copytree(fitted_run("binary").folder, tmp_path / "run")
    assert dispatch(["export", f"run={run}", f"out={run}"]) == 2
    assert dispatch(["export", f"run={run}"]) == 2
    next(run.glob("model/fits/*")).write_bytes(b"torn")
    assert dispatch(["export", f"run={run}", f"out={tmp_path / 'export'}"]) == 2
    taken, unsaid, damaged = capsys.readouterr().err.splitlines()
    assert "not empty" in taken and "out=DIR" in unsaid and "damaged" in damaged
    assert [entry.name for entry in tmp_path.iterdir()] == ["run"]


@pytest.mark.slow
def test_markup_stays_text_in_its_readme(marked_run, tmp_path):
    markdown = pytest.importorskip("markdown_it").MarkdownIt().enable("table")
    html = markdown.render((exported(marked_run, tmp_path / "a") / "README.md").read_text("utf-8"))
    assert html.count("&lt;img") == 2 and "<img" not in html and "<script" not in html


def test_requirements_pin_what_trained_the_model_and_name_what_they_cannot():
    trained = {"python": "3.11.1", "lightgbm": "4.0.1", "scikit-learn": "1.2.3", "catboost": "9"}
    text, unknown = requirements(["import lightgbm, json\nimport my_helpers, spio"], trained)
    assert {"lightgbm==4.0.1", "scikit-learn==1.2.3"} <= set(text.splitlines())
    assert "catboost" not in text and unknown == ["my_helpers", "spio"]


@pytest.mark.parametrize("name", ["xgboost", "xgboost-cpu"])
def test_requirements_never_ask_for_the_build_that_overwrites_xgboost(name):
    text, _ = requirements(["import xgboost"], {"python": "3.11.1", name: "3.0.1"})
    assert [line for line in text.splitlines() if "xgboost" in line] == ["xgboost==3.0.1"]
