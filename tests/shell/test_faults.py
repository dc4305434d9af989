"""Whatever stops a fit, nothing finished is lost and no worker stays behind."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest

from spio.api.fit import fit
from spio.core.journal import read_events
from spio.output.run_folder import Run
from spio.runtime.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


class Reference:
    """An undisturbed run, and a copy of its folder as it was when the search ended."""

    def __init__(self, folder, table, quick_settings):
        table.to_csv(folder / "train.csv", index=False)
        self.keys = [f"data.path={folder / 'train.csv'}", "data.target=target", "data.holdout=0.1"]
        self.keys += [f"data.test={folder / 'train.csv'}", "checks.gate=false"]
        self.settings = quick_settings(*self.keys, f"out={folder / 'run'}")
        self.midway = folder / "midway"
        self.run = fit(self.settings, listeners=[self._copy], report=False)

    def _copy(self, event):
        if event["event"] == "chosen":
            ignored = shutil.ignore_patterns("*.partial")
            shutil.copytree(self.settings.out, self.midway, ignore=ignored)

    def resume(self, folder, **changes):
        return fit(replace(self.settings, out=str(folder), resume=True, **changes), report=False)

    def assert_matched_by(self, run):
        assert run.summary["finished"]
        assert run.summary["holdout_score"] == self.run.summary["holdout_score"]
        ours, theirs = (pd.read_csv(each.folder / "submission.csv") for each in (self.run, run))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
        events = read_events(run.folder / "journal.jsonl")
        folds = [(event["path"], event["fold"]) for event in events if event["event"] == "fold"]
        assert len(folds) == len(set(folds)), "finished work was done again"
        assert [event["event"] for event in events].count("holdout") == 1


@pytest.fixture(scope="module")
def reference(tmp_path_factory, make_table, quick_settings):
    return Reference(tmp_path_factory.mktemp("faults"), make_table(rows=1200), quick_settings)


@pytest.fixture
def start(reference, tmp_path, spio_environment):
    """`start(until)`: a real `spio fit`, once its journal's events satisfy `until`."""
    processes = []

    def begin(until, *keys):
        keys = [*reference.keys, "search.rounds=1", "modules.candidates=0", "out=run", *keys]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", "spio", "fit", *keys]
        process = psutil.Popen(
            command,
            cwd=tmp_path,
            env=spio_environment(),
            # A test runner in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **pipes,
        )
        processes.append(process)
        journal = tmp_path / "run" / "journal.jsonl"
        while not (journal.exists() and until([e["event"] for e in read_events(journal)])):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        return process

    yield begin
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


def assert_ended(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(running, processes)):
        assert time.monotonic() < deadline, "a worker was left running"
        time.sleep(0.02)


@pytest.mark.slow
def test_a_run_resumes_from_any_cut_of_its_journal(reference, tmp_path):
    whole = (reference.run.folder / "journal.jsonl").read_bytes()
    searched = len((reference.midway / "journal.jsonl").read_bytes())
    rng = np.random.default_rng(0)
    closing = [whole.index(b'{"event": "%s"' % name) for name in (b"saved", b"holdout")]
    cuts = [0, *rng.integers(1, searched, 6), searched, closing[0] + 5, closing[1], len(whole)]
    for cut in cuts:
        folder = shutil.copytree(reference.midway, tmp_path / str(cut))
        if cut > searched:  # the model was on disk by then
            shutil.copytree(reference.run.folder, folder, dirs_exist_ok=True)
            (folder / "submission.csv").unlink()
        (folder / "journal.jsonl").write_bytes(whole[:cut])
        reference.assert_matched_by(reference.resume(folder))


@pytest.mark.slow
def test_after_kill_9_no_worker_is_left_and_the_run_resumes(reference, start, tmp_path):
    process = start(lambda events: events.count("fold") >= 2)
    process.suspend()
    with pytest.raises(InputError, match="Another run is using"):
        reference.resume(tmp_path / "run")
    children = process.children(recursive=True)
    process.kill()
    process.wait()
    assert children
    assert_ended(children)
    with pytest.raises(InputError, match=r"no model yet.*resume=true"):
        Run.open(tmp_path / "run")
    reference.assert_matched_by(reference.resume(tmp_path / "run"))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_the_best_model_so_far(start, tmp_path, run_spio, stop):
    long = ["search.rounds=9", "modules.candidates=2", "budget.seconds=100"]
    process = start(lambda events: events.count("fold") >= 12, *long)
    children = process.children(recursive=True)
    process.send_signal(stop)
    printed, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (130, False), errors
    assert "fit out=run resume=true" in printed
    assert_ended(children)
    run = Run.open(tmp_path / "run")
    assert (run.summary["finished"], run.summary["holdout_score"]) == (False, None)
    assert run.summary["score"] > 0.8
    assert len(pd.read_csv(run.folder / "submission.csv")) == 1200
    assert run.model.members
    if stop == signal.SIGINT:
        resumed = run_spio("fit", "out=run", "resume=true", "budget.seconds=4")
        assert resumed.returncode == 0, resumed.stderr
        assert Run.open(run.folder).summary["holdout_score"] > 0.8


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_it_resumes(reference, start, tmp_path):
    process = start(lambda events: events.count("fold") >= 2)
    size = (tmp_path / "run" / "journal.jsonl").stat().st_size
    process.rlimit(psutil.RLIMIT_FSIZE, (size, size))  # no file of its can grow past that
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (1, False), errors
    assert "resume=true" in errors
    reference.assert_matched_by(reference.resume(tmp_path / "run"))


@pytest.mark.parametrize("victim", ["worker", "fork server"])
def test_a_killed_process_costs_nothing_but_time(reference, tmp_path, victim):
    killed = []

    def kill_one(event):
        if event["event"] == "fold" and not killed:
            for server in psutil.Process().children():
                with suppress(psutil.NoSuchProcess):
                    if "spio.workers.forkserver" in " ".join(server.cmdline()):
                        for process in server.children()[:1] if victim == "worker" else [server]:
                            process.kill()
                            killed.append(process)

    settings = replace(reference.settings, out=str(tmp_path / "run"), jobs=3)
    run = fit(settings, listeners=[kill_one], report=False)
    assert killed
    reference.assert_matched_by(run)


def test_resuming_with_other_settings_or_rows_is_refused(reference, tmp_path, make_table):
    folder = shutil.copytree(reference.midway, tmp_path / "run")
    before = (folder / "journal.jsonl").read_bytes()
    with pytest.raises(InputError, match="metric was None and is now 'f1'"):
        reference.resume(folder, metric="f1")
    make_table(rows=1200, seed=5).to_csv(tmp_path / "other.csv", index=False)
    other = replace(reference.settings.data, path=str(tmp_path / "other.csv"))
    with pytest.raises(InputError, match="the table has changed"):
        reference.resume(folder, data=other)
    assert (folder / "journal.jsonl").read_bytes() == before


def test_resuming_under_other_libraries_is_refused(reference, tmp_path):
    folder = shutil.copytree(reference.midway, tmp_path / "run")
    events = read_events(folder / "journal.jsonl")
    events[0]["versions"]["lightgbm"] = "0.1"
    (folder / "journal.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    with pytest.raises(InputError, match=r"began under lightgbm 0\.1"):
        reference.resume(folder)


def test_a_folder_in_use_is_not_overwritten(reference, tmp_path):
    with pytest.raises(InputError, match="already holds a run"):
        fit(reference.settings)
    (tmp_path / "notes.txt").write_text("mine")
    for resume, message in [(False, "is not empty"), (True, "holds no run to resume")]:
        with pytest.raises(InputError, match=message):
            fit(replace(reference.settings, out=str(tmp_path), resume=resume))
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_holdout_rows_take_no_part_in_the_search(reference):
    run = reference.run
    sealed = next(event["rows"] for event in run.events if event["event"] == "holdout")
    assert (sealed, run.summary["rows"], run.oof["row"].nunique()) == (120, 1080, 1080)
    order = [event["event"] for event in run.events]
    assert order.index("chosen") < order.index("saved") < order.index("holdout")
