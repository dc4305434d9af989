"""Fixtures for every area: small tables, the command line, and one fitted run of each kind."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side


@pytest.fixture(scope="session")
def make_table():
    """`make_table(kind, rows, seed)`: customers, whose `target` follows age, income and region."""

    def make(kind="binary", rows=300, seed=0):
        rng = np.random.default_rng(seed)
        age, income = rng.integers(18, 80, rows), rng.lognormal(10, 0.5, rows).round(2)
        region = rng.choice(["north", "south", "east"], rows)
        signal = (age - 49) / 18 + 1.5 * (np.log(income) - 10) + (region == "north") - 0.3
        signal += rng.normal(0, 0.5, rows)
        targets = {
            "binary": np.where(signal > 0, "yes", "no"),
            "multiclass": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.7, 0.7])],
            "regression": (100 + 10 * signal).round(2),
        }
        return pd.DataFrame(
            {
                "age": age,
                "income": np.where(rng.random(rows) < 0.05, np.nan, income),
                "region": region,
                "member": rng.random(rows) < 0.5,
                "target": targets[kind],
            }
        )

    return make


@pytest.fixture(scope="session")
def spio_environment():
    """For a child process that must import this checkout, installed or not."""
    path = [str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    return lambda: os.environ | {"PYTHONPATH": os.pathsep.join(path)}


@pytest.fixture
def run_spio(tmp_path, spio_environment):
    """`run_spio("fit", "seed=1")`: the real command, in the test's own folder."""

    def run(*arguments, **options):
        defaults = {"cwd": tmp_path, "env": spio_environment(), "timeout": 300}
        command = [sys.executable, "-m", "spio", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **defaults | options)

    return run


@pytest.fixture
def call(capsys, tmp_path, monkeypatch):
    """A command in this process: its status, standard output and standard error."""
    from spio.cli import dispatch

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = dispatch([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def quick_settings():
    """`quick_settings("out=run")`: one round of the baselines, which no clock cuts short."""
    from spio.cli.config import fit_settings

    def make(*overrides):
        return fit_settings(["search.rounds=1", "modules.candidates=0", *map(str, overrides)])

    return make


@pytest.fixture(scope="session")
def fitted_run(tmp_path_factory, make_table, quick_settings):
    """`fitted_run(kind, *overrides)`: a `Run`, shared by all tests, so copy it to change it.

    Beside its folder lie train.csv, new.csv (other labelled rows) and test.csv (those, unlabelled).
    """

    @cache
    def fit_once(kind, overrides):
        from spio.api.fit import fit

        folder = tmp_path_factory.mktemp(kind)
        new = make_table(kind, 120, seed=1)
        make_table(kind).to_csv(folder / "train.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        new.drop(columns="target").to_csv(folder / "test.csv", index=False)
        files = [f"data.path={folder / 'train.csv'}", f"data.test={folder / 'test.csv'}"]
        keys = ["data.target=target", f"out={folder / 'run'}"]
        return fit(quick_settings(*files, *keys, *overrides))

    return lambda kind="binary", *overrides: fit_once(kind, overrides)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold a timestamp, and tests that run side by side must agree on their names."""
    return argname if isinstance(val, bytes) else None
