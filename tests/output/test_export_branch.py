"""`spio export repo=PATH`, on real repositories."""

import os
import subprocess

import pytest

from spio.cli import dispatch


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    folder = tmp_path / "my service"
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "app.py").write_text("first\n")
    (folder / ".gitignore").write_text("*.pkl\n")
    git(folder, "init", "-b", "trunk")
    git(folder, "config", "user.name", "Tester")
    git(folder, "config", "user.email", "tester@example.com")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Begin")
    return folder


@pytest.fixture
def export(fitted_run):
    return lambda *keys: dispatch(["export", f"run={fitted_run('binary').folder}", *keys])


def git(folder, *arguments):
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def files(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in found}


def outside_the_store(repo):
    """Everything but git's objects and the new branch: the work, the index, HEAD and trunk."""
    skipped = (".git/objects", ".git/refs/heads/spio", ".git/logs/refs/heads/spio")
    return {name: content for name, content in files(repo).items() if not name.startswith(skipped)}


def test_the_branch_has_the_export_and_the_users_work_is_untouched(repo, export, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(repo, "remote", "add", "origin", tmp_path / "remote.git")
    (repo / "src" / "app.py").write_text("staged\n")
    git(repo, "add", ".")
    (repo / "src" / "app.py").write_text("not staged\n")
    (repo / "notes.txt").write_text("untracked\n")
    before = outside_the_store(repo)

    assert export(f"repo={repo}", f"out={tmp_path / 'churn'}") == 0

    assert outside_the_store(repo) == before
    assert git(tmp_path / "remote.git", "for-each-ref") == ""
    assert git(repo, "rev-parse", "spio/run^") == git(repo, "rev-parse", "trunk")
    git(tmp_path, "clone", "-b", "spio/run", repo, "clone")
    assert (tmp_path / "clone" / "src" / "app.py").read_text() == "first\n"
    assert files(tmp_path / "clone" / "churn") == files(tmp_path / "churn")
    message = git(repo, "log", "-1", "--format=%an%n%B", "spio/run")
    assert message.startswith("Tester\nAdd a model of target\n\n")
    assert "validation ROC AUC" in message and "training rows" in message
    assert "## To review" in (tmp_path / "churn" / "PULL_REQUEST.md").read_text("utf-8")


def test_a_second_export_gets_its_own_branch_and_replaces_the_first(repo, export):
    place = repo / "ml" / "churn"
    assert export(f"repo={repo}", f"out={place}") == 0
    assert not place.parent.exists()
    git(repo, "merge", "spio/run")
    (place / "plans" / "stale.py").write_text("")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add a plan")
    assert export(f"repo={repo / 'src'}", f"out={place}") == 0
    assert (
        git(repo, "diff", "--name-status", "trunk", "spio/run-2") == "D\tml/churn/plans/stale.py\n"
    )


def test_a_repository_with_no_commit_and_no_author_will_do(repo, export, tmp_path, capsys):
    git(tmp_path, "init", "empty")
    git(tmp_path / "empty", "config", "user.useConfigOnly", "true")
    assert export(f"repo={tmp_path / 'empty'}", "branch=model") == 0
    assert "user.name" in capsys.readouterr().err
    assert "models/run/pipeline.py" in git(tmp_path / "empty", "ls-tree", "-r", "model")
    assert [entry.name for entry in (tmp_path / "empty").iterdir()] == [".git"]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("branch=trunk", "exists already"),
        ("branch=a..b", "does not allow"),
        ("branch=trunk/model", "trunk"),
        ("out=src", "not an export"),
        ("out=src/app.py/model", "not a folder"),
        ("out=.", "cannot be"),
        ("out=.git/model", "cannot be"),
        ("repo=..", "git repository"),
        ("repo=nowhere", "git repository"),
    ],
)
def test_a_refusal_changes_nothing(repo, export, monkeypatch, capsys, key, words):
    monkeypatch.chdir(repo)
    before = outside_the_store(repo), git(repo, "for-each-ref")
    assert export("repo=.", key) == 2
    assert words in capsys.readouterr().err
    assert (outside_the_store(repo), git(repo, "for-each-ref")) == before
