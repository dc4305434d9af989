"""Resuming and bookkeeping. The launcher here only notes its trials; test_sweep_runs.py trains."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spio.bench.cell import CellFailure, CellScore, CellTrial
from spio.bench.folder import opened
from spio.bench.payload import carry_out, pack, unpack
from spio.bench.splitting import own_split
from spio.bench.sweep import sweep
from spio.cli.config import fit_settings
from spio.cli.grid import bench_cells
from spio.core.task import Table
from spio.runtime.errors import InputError

SCORED = CellScore("rmse", False, 1.5, 1.5, 0.1)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`run("-m seed=0,1")` gives the trials that were launched."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n")
    (tmp_path / "card.yaml").write_text("file: rows.csv\ntarget: y\n")

    def run(arguments, outcome=SCORED, stop_after=None):
        launched = []

        def launcher(trials):
            for trial in trials:
                assert not trial.folder.exists()
                trial.folder.mkdir(parents=True)
                (trial.folder / "half-done").touch()
                if len(launched) == stop_after:
                    raise KeyboardInterrupt
                launched.append(trial)
                yield trial, outcome

        keys, cells = bench_cells(["suite=card.yaml", *arguments.split()])
        sweep(cells, tmp_path / "out", launcher, retry=keys.retry)
        return launched

    return run


def results():
    return pd.read_csv("out/results.csv")


@pytest.mark.parametrize("done", range(4))
def test_a_sweep_goes_on_from_any_cut(run, done):
    with pytest.raises(KeyboardInterrupt):
        run("-m seed=range(4)", stop_after=done)
    assert [trial.settings.seed for trial in run("-m seed=range(4)")] == list(range(done, 4))
    assert run("-m seed=range(4)") == []
    assert results().seed.tolist() == [0, 1, 2, 3]


def test_a_sweep_that_gains_a_key_keeps_its_cells(run):
    run("")
    assert [trial.settings.optimizer.name for trial in run("-m optimizer=e,s")] == ["s"]
    assert results().optimizer.tolist() == ["e", "s"]
    assert {"table", "seed", "metric", "score", "seconds", "status"} <= set(results())


def test_variants_with_equal_settings_share_one_run(run):
    assert len(run("ablation=modules,optimizer")) == 6
    runs = results().set_index("variant").run
    assert len(runs) == 7 and runs["full"] == runs["e"]


def test_other_settings_or_contents_are_other_cells_but_a_moved_file_is_not(run, tmp_path):
    run("")
    assert len(run("budget.seconds=5")) == 1
    shutil.move("rows.csv", "moved.csv")
    (tmp_path / "card.yaml").write_text("file: moved.csv\ntarget: y\n")
    assert run("") == []
    (tmp_path / "moved.csv").write_text("x,y\n1,30\n")
    assert len(run("")) == 1


def test_a_failure_stands_until_it_is_retried_but_a_refusal_does_not(run):
    run("", CellFailure("No key.", refused=True))
    assert len(run("", CellFailure("It crashed."))) == 1
    assert run("") == []
    assert results()[["status", "reason"]].to_numpy().tolist() == [["failed", "It crashed."]]
    assert len(run("retry=true")) == 1
    assert run("retry=true") == []


def test_a_missing_table_is_a_row_and_the_others_run(run, tmp_path):
    (tmp_path / "suite.yaml").write_text("[{file: gone.csv, target: y}, card.yaml]")
    assert len(run("suite=suite.yaml")) == 1
    assert results().status.tolist() == ["failed", "ok"]
    assert "gone.csv" in results().reason[0]


def test_a_name_neither_leaves_the_folder_nor_becomes_a_formula(run, tmp_path):
    (tmp_path / "suite.yaml").write_text("[{name: =1/../../../x, file: rows.csv, target: y}]")
    (trial,) = run("suite=suite.yaml")
    assert trial.folder.resolve().parents[1] == tmp_path.resolve() / "out" / "cells"
    assert results().table[0] == "'=1/../../../x"


def test_a_torn_record_is_redone_and_a_newer_one_is_refused(run):
    record = run("")[0].folder / "cell.json"
    record.write_text(record.read_text()[:20])
    assert len(run("")) == 1
    record.write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer spio"):
        run("")


def test_a_folder_in_use_or_of_other_files_is_refused(run, tmp_path):
    with opened(tmp_path / "out"), pytest.raises(InputError, match="Another sweep"):
        run("")
    with pytest.raises(InputError, match="neither empty nor a sweep"), opened(tmp_path):
        pass


def test_a_payload_needs_none_of_the_files_that_it_was_packed_from(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    for name in ("train.csv", "test.csv", "sample_submission.csv", "plan.py", "about.md", "diary"):
        (home / name).write_text(name)
    keys = {"data.path": "train.csv", "data.test": "test.csv", "data.description": "about.md"}
    keys["modules.tuning.plans"] = "plan.py"
    settings = fit_settings([f"{key}={home / name}" for key, name in keys.items()])
    payload = pack(CellTrial("spio", settings, tmp_path / "cell"))
    shutil.rmtree(home)

    def run(trial):
        data = trial.settings.data
        named = [data.path, data.test, data.description, *trial.settings.modules.tuning.plans]
        assert [(tmp_path / file).read_text() for file in named] == list(keys.values())
        beside = {file.name for file in (tmp_path / data.test).parent.iterdir()}
        assert beside == {"test.csv", "sample_submission.csv"}
        (trial.folder / "model").mkdir(parents=True)
        (trial.folder / "model" / "fit").write_text("fitted")
        return SCORED

    outcome, archive = carry_out(payload, run)
    unpack(archive, tmp_path / "cell")
    assert outcome == SCORED and (tmp_path / "cell" / "model" / "fit").read_text() == "fitted"


@pytest.mark.parametrize("seed", range(3))
def test_test_rows_respect_classes_groups_and_time(seed):
    rng = np.random.default_rng(seed)
    y, rows = (rng.random(200) < 0.2).astype(int), np.arange(200)
    table = Table(pd.DataFrame(index=rows), y, rows)
    tests = [own_split(table, 5 * seed + fold)[1] for fold in range(5)]
    assert sorted(np.concatenate(tests)) == list(rows)
    assert np.ptp([y[test].sum() for test in tests]) <= 1
    groups, times = rng.integers(0, 30, 200), rng.permutation(200)
    train, test = own_split(replace(table, groups=groups), seed)
    assert len(test) and not set(groups[train]) & set(groups[test])
    train, test = own_split(replace(table, times=times), seed)
    assert times[train].max() < times[test].min() and len(test) == pytest.approx(40, abs=1)
