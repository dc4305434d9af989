import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def format_1(tmp_path):
    """A copy of the stored run, which tells the sex of the penguins."""
    return shutil.copytree(Path(__file__).parents[1] / "shell/stored_run/1", tmp_path / "old")


@pytest.fixture
def in_export(call, tmp_path):
    """`in_export(run, *arguments)`: Python's output, in that run's export."""

    def run(folder, *arguments):
        if not (export := tmp_path / "export").exists():
            assert call("export", f"run={folder}", f"out={export}")[0] == 0
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=export, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
