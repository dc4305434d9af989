"""Run folders that were moved, damaged, or written by other versions."""

import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from spio import InputError, load
from spio.api.fit import fit
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions, pip_name
from spio.runtime.storage import FORMAT, load_probe

STORED = Path(__file__).with_name("stored_run")


@pytest.fixture
def folder(fitted_run, tmp_path):
    return shutil.copytree(fitted_run().folder, tmp_path / "moved")


@pytest.fixture
def rows(make_table):
    return make_table(rows=20, seed=3).drop(columns="target")


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def test_a_moved_run_predicts_the_same(fitted_run, folder, rows):
    expected = load(fitted_run().folder).predict_proba(rows)
    np.testing.assert_array_equal(load(folder).predict_proba(rows), expected)
    assert str(fitted_run().folder.parent) not in (folder / "model" / "model.json").read_text()


def test_large_batches_side_by_side_agree_and_leave_blas_as_it_was(fitted_run, rows, monkeypatch):
    monkeypatch.setattr("spio.runtime.model._BATCH_ROWS", 500)
    model, large = load(fitted_run().folder), pd.concat([rows] * 60)
    expected = np.tile(model.predict_proba(rows), (8, 60, 1))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        found = list(pool.map(model.predict_proba, [large] * 8))
        assert threadpool_info() == before
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_the_folder_holds_what_the_manual_lists(fitted_run):
    run = fitted_run()
    assert {file.name for file in run.folder.iterdir()} - {".lock", "importance.json"} == {
        *("summary.json", "leaderboard.csv", "oof.csv", "config.yaml", "journal.jsonl"),
        *("report.html", "submission.csv", "model", "row_hashes.npy", "distributions.json"),
    }
    ids = {plan["id"] for plan in run.summary["plans"]}
    assert all(set(member["plans"].values()) <= ids for member in run.summary["members"])
    assert sum(member["weight"] for member in run.summary["members"]) == pytest.approx(1)
    assert run.summary["llm"]["calls"] == 0


def test_the_score_can_be_recomputed_from_oof_csv(fitted_run):
    from sklearn.metrics import roc_auc_score

    run = fitted_run()
    score = roc_auc_score(run.oof["actual"] == "yes", run.oof["p_yes"])
    assert run.summary["score"] == pytest.approx(score, abs=1e-4)


@pytest.mark.parametrize("harm", ["removed", "emptied", "halved"])
@pytest.mark.parametrize("name", ["summary.json", "model/model.json", "*/fits/*", "*/plans/*"])
def test_a_damaged_file_is_named(folder, name, harm):
    file = min(folder.glob(name))
    content = file.read_bytes()
    file.unlink()
    if harm != "removed":
        file.write_bytes(content[: len(content) // 2 if harm == "halved" else 0])
    with pytest.raises(InputError, match=f"damaged: .*{file.name}"):
        load(folder)


def test_a_manifest_that_lost_any_key_is_refused(folder):
    file = folder / "model" / "model.json"
    whole = json.loads(file.read_text())
    for lost in whole:
        file.write_text(json.dumps({key: whole[key] for key in whole if key != lost}))
        with pytest.raises(InputError, match="damaged"):
            load(folder)


@pytest.mark.parametrize("name", ["summary.json", "model/model.json"])
def test_a_newer_format_asks_for_an_upgrade(folder, name):
    edit(folder / name, lambda content: content.update(format=content["format"] + 1))
    with pytest.raises(InputError, match="Upgrade spio"):
        load(folder)


def test_other_versions_must_reproduce_the_probe_rows(folder, rows):
    expected, manifest = load(folder).predict_proba(rows), folder / "model" / "model.json"
    edit(manifest, lambda content: content["versions"].update(lightgbm="0.1"))
    np.testing.assert_array_equal(load(folder).predict_proba(rows), expected)
    edit(manifest, lambda content: content["probe"]["predictions"].reverse())
    with pytest.raises(InputError, match=r"no longer predicts.*lightgbm 0\.1, now.*fit config="):
        load(folder)


def test_a_change_to_a_reader_is_noticed(make_table, quick_settings, tmp_path, monkeypatch):
    table = make_table("regression")
    noise = np.random.default_rng(0).normal(0, table.target.std(), len(table))
    table["guess"] = (table.target + noise).map("{:.1f} kg".format)
    table.to_csv(tmp_path / "train.csv", index=False)
    keys = f"data.path={tmp_path / 'train.csv'}", "data.target=target", f"out={tmp_path / 'run'}"
    folder = fit(quick_settings(*keys)).folder
    assert set(load_probe(folder / "model", raw=True).guess) <= set(table.guess)
    edit(folder / "model" / "model.json", lambda content: content.update(runtime="older"))
    load(folder)
    monkeypatch.setattr("spio.runtime.io.numerals.to_number", lambda text, mark=".": 1.0)
    with pytest.raises(InputError, match="no longer predicts"):
        load(folder)


def test_the_parent_of_a_run_suggests_it(folder):
    with pytest.raises(InputError, match=r"Did you mean .*moved"):
        Run.open(folder.parent)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_the_stored_run_of_each_format_still_works(number):
    """A later format adds a run, and keeps this one (see docs/run-folder.md)."""
    run = Run.open(STORED / str(number))
    assert (run.summary["format"], run.schema.kind) == (number, "binary")
    assert run.config["data"]["target"] == run.summary["target"]
    assert run.leaderboard["weight"].sum() == pytest.approx(1)
    assert len(run.oof) == run.summary["rows"]
    assert run.events[0]["event"] == "start"
    expected = pd.read_csv(STORED / f"{number}.csv")
    try:
        model = load(run.folder)
    except InputError as error:
        # Only a library's new version may excuse a refusal; a change of ours never does.
        stored, now = run.summary["versions"], library_versions()
        assert any(now.get(pip_name(name)) != stored[name] for name in stored.keys() - {"spio"})
        assert "refit: spio fit config=" in str(error)
    else:
        found = model.predict_proba(expected.drop(columns="expected"))[:, 1]
        np.testing.assert_allclose(found, expected["expected"], atol=1e-4)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes and modes")
def test_an_atomic_write_keeps_links_pipes_and_privacy(tmp_path):
    file, link, pipe = (tmp_path / name for name in ("file", "link", "pipe"))
    file.touch(0o600)
    link.symlink_to(file)
    write_atomically(link, "new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(pipe, "through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    import resource

    file = tmp_path / "file"
    file.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match="file"):
            write_atomically(file, bytes(2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("file", "old")]
