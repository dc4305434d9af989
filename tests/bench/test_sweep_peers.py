"""Peers as systems. The real ones run where SPIO_TEST_PEERS names an environment that has them."""

import os
import venv

import numpy as np
import pandas as pd
import pytest

from spio.bench.cell import PEERS, CellTrial
from spio.bench.measure import measure
from spio.cli import dispatch
from spio.cli.config import fit_settings


@pytest.fixture
def run(tmp_path, make_table):
    make_table("binary", 100).to_csv(tmp_path / "rows.csv", index=False)
    venv.create(tmp_path / "empty", symlinks=os.name == "posix")

    def run(system, *overrides):
        table = [f"data.path={tmp_path / 'rows.csv'}", "data.target=target"]
        settings = fit_settings([*table, *overrides])
        return measure(
            CellTrial(system, settings, tmp_path / "cell", peers=str(tmp_path / "empty"))
        )

    return run


@pytest.mark.parametrize(("system", "package"), [("flaml", "flaml"), ("autogluon-best", "torch")])
def test_a_missing_peer_is_refused_with_what_to_install(run, tmp_path, system, package):
    outcome = run(system)
    assert outcome.refused and "pip install" in outcome.reason and "peers=DIR" in outcome.reason
    assert package in outcome.reason.partition("pip install")[2]
    assert not (tmp_path / "cell" / "work").exists()


def test_a_peer_is_not_scored_by_a_metric_that_it_cannot_aim_at(run):
    outcome = run("flaml", "metric=balanced_accuracy")
    assert outcome.refused and "cannot aim at metric=balanced_accuracy" in outcome.reason


@pytest.mark.slow
@pytest.mark.skipif("SPIO_TEST_PEERS" not in os.environ, reason="needs the peers")
@pytest.mark.parametrize("system", PEERS)
def test_a_peer_learns_each_kind_of_task(system, tmp_path, monkeypatch, make_table):
    monkeypatch.chdir(tmp_path)
    make_table("binary", 300).rename(columns={"age": "y"}).to_csv("two.csv", index=False)
    make_table("multiclass", 300).assign(w=[1, 2] * 150).to_csv("three.csv", index=False)
    table = make_table("regression", 300)
    table.assign(target=np.exp(5 + table.target / table.target.std())).to_csv(
        "log.csv", index=False
    )
    (tmp_path / "suite.yaml").write_text(
        "- {file: two.csv, target: target}\n"
        "- {file: three.csv, target: target, weight: w, metric: roc_auc}\n"
        "- {file: log.csv, target: target, metric: rmsle}\n"
    )
    keys = [f"system={system}", f"peers={os.environ['SPIO_TEST_PEERS']}", "launcher.cores=1"]
    assert dispatch(["bench", "suite=suite.yaml", "out=out", "budget.seconds=15", *keys]) == 0
    results = pd.read_csv("out/results.csv")
    assert (results.error < [0.25, 0.3, 0.7]).all(), results  # guessing gives 0.5, 0.5 and 1
    assert (results.predict_seconds.between(0, results.seconds, "neither")).all()
