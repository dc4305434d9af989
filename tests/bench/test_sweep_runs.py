"""Sweeps that really train, in real processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import joblib
import pandas as pd
import psutil
import pytest
from sklearn.metrics import roc_auc_score

from spio.bench.cell import CellFailure, CellScore, CellTrial
from spio.bench.runners import Runners
from spio.cli import dispatch
from spio.cli.config import fit_settings
from spio.output.run_folder import Run
from spio.workers import confine
from spio.workers.dask_executor import DaskExecutor
from spio.workers.executor import Job

pytestmark = pytest.mark.slow
# One round of the baselines, which ends by itself: no result depends on the machine's speed.
QUICK = ["search.rounds=1", "modules.candidates=0"]


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, make_table):
    monkeypatch.chdir(tmp_path)
    table = make_table("binary", 200)
    table.to_csv("shop.csv", index=False)
    (tmp_path / "shop.yaml").write_text("file: shop.csv\ntarget: target\n")
    return table


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def gone(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(running, processes))


@contextmanager
def started(*arguments, **options):
    process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def test_each_cell_is_scored_on_the_same_unseen_rows(shop, tmp_path):
    shop.to_csv("shop.csv", index=False, sep=";", decimal=",")
    shop.assign(target="same").to_csv("flat.csv", index=False)
    shop[:10].drop(columns="target").to_csv("new.csv", index=False)
    cards = [{"file": "shop.csv", "test": "new.csv"}, {"file": "flat.csv"}]
    (tmp_path / "suite.json").write_text(json.dumps([c | {"target": "target"} for c in cards]))
    command = ["bench", "suite=suite.json", "out=out", *QUICK, "-m", "system=xgboost,spio"]
    assert dispatch(command) == 0
    results = pd.read_csv("out/results.csv")
    assert results.status.tolist() == ["ok", "ok", "failed", "failed"]
    assert (results.predict_seconds[:2] > 0).all()
    assert results.reason[2:].str.contains("target").all()
    tests = [pd.read_csv(f"out/{run}/test_predictions.csv") for run in results.run[:2]]
    for test, score in zip(tests, results.score, strict=False):
        assert test.row.tolist() == tests[0].row.tolist() and len(test) == 40
        assert score == pytest.approx(roc_auc_score(shop.target[test.row] == "yes", test.p_yes))
        assert score > 0.8
    run = Run.open(f"out/{results.run[1]}")
    assert run.summary["rows"] == 160 and run.schema.kinds["income"] == "numeric"
    assert len(pd.read_csv(run.folder / "submission.csv")) == 10
    assert "Error ratio" in (tmp_path / "out" / "summary.html").read_text(encoding="utf-8")


def test_fit_sweeps_on_all_rows():
    table = ["data.path=shop.csv", "data.target=target"]
    assert dispatch(["fit", *table, "out=out", "jobs=1", *QUICK, "-m", "seed=1,2"]) == 0
    results = pd.read_csv("out/results.csv")
    runs = [Run.open(f"out/{run}") for run in results.run]
    assert [(run.config["seed"], run.summary["rows"]) for run in runs] == [(1, 200), (2, 200)]
    assert results.score.tolist() == pytest.approx([run.summary["score"] for run in runs])


def test_a_dead_runner_fails_one_cell_and_cores_are_not_overdrawn(tmp_path):
    (tmp_path / "fatal.py").write_text("import os\nos._exit(7)\n")
    table = ["data.path=shop.csv", "data.target=target"]

    def trial(name, *overrides):
        return CellTrial("xgboost", fit_settings([*table, *overrides]), tmp_path / name)

    with closing(Runners(1)) as runners:
        assert runners.run(trial("a", "jobs=2")).refused
        assert runners.run(trial("b", "metric=fatal:f")) == CellFailure(
            "Its process died (exit status 7)."
        )
        before, outcomes = set(psutil.Process().children()), []
        threads = [
            threading.Thread(target=lambda name=name: outcomes.append(runners.run(trial(name))))
            for name in "cd"
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len(set(psutil.Process().children()) - before) == 1
    assert [type(outcome) for outcome in outcomes] == [CellScore, CellScore]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_sweep_leaves_no_process_and_no_half_result(how, tmp_path, spio_environment):
    command = ["spio", "bench", "suite=shop.yaml", "out=out", "-m", "seed=range(3)"]
    with started(*command, env=spio_environment()) as sweep:
        wait_for(lambda: list(tmp_path.glob("out/cells/*/*/journal.jsonl")))
        family = sweep.children(recursive=True)
        sweep.send_signal(getattr(signal, how))
        assert sweep.wait(60) == (130 if how == "SIGINT" else -9)
    wait_for(lambda: gone(family))
    assert family and not list(tmp_path.glob("out/cells/*/*/cell.json"))


SCRIPT = """```python
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

def build():
    {first_line}
    return make_pipeline(make_column_transformer(("passthrough", ["age"])), LogisticRegression())
```"""


@pytest.mark.skipif(confine.obstacle() is not None, reason="needs confinement")
def test_llm_baselines_run_their_one_script_confined(tmp_path, monkeypatch):
    """The replies are scripted: a sound one for zero-shot, and one that opens the table."""
    pytest.importorskip("openai")
    prompts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompts.append(prompt := request["messages"][-1]["content"])
            line = f"open({str(tmp_path / 'shop.csv')!r})" if "step by step" in prompt else "pass"
            message = {"role": "assistant", "content": SCRIPT.format(first_line=line)}
            reply = {
                "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
                "usage": {"prompt_tokens": 100, "completion_tokens": 20},
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        llm = [
            "llm=openai",
            "llm.model=m",
            f"llm.base_url=http://127.0.0.1:{server.server_port}/v1",
        ]
        keys = ["suite=shop.yaml", "out=out", "launcher.cores=1", "llm.share=schema"]
        status = dispatch(["bench", *keys, *llm, "-m", "system=zero_shot,chain_of_thought"])
        server.shutdown()
    sound, prying = pd.read_csv("out/results.csv").itertuples()
    assert (status, sound.status, sound.tokens, prying.tokens) == (0, "ok", 120, 120)
    assert sound.score > 0.65 and "PermissionError" in prying.reason
    assert len(prompts) == 2 and all('"region"' in p and "north" not in p for p in prompts)


def assert_loopback_only(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}


@pytest.fixture
def cluster(tmp_path, spio_environment):
    """A scheduler's address, its two workers, and a way to start more processes."""
    distributed = pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment, file = spio_environment(), tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments, **options):
            return stack.enter_context(started(*arguments, env=environment, **options))

        scheduler = start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = []
        for folder in (tmp_path / "first", tmp_path / "second"):
            folder.mkdir()
            own = ["--no-nanny", "--nthreads", 1, "--local-directory", folder]
            workers.append(start("dask", "worker", address, *local, *own, cwd=folder))
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        assert_loopback_only([scheduler, *workers])
        yield address, workers, start


def test_a_fit_on_dask_finishes_although_a_worker_is_killed(cluster, tmp_path):
    address, workers, start = cluster
    keys = ["data.path=shop.csv", "data.target=target", "search.rounds=1", "budget.seconds=200"]
    fit = start("spio", "fit", *keys, "out=out", "launcher=dask", f"launcher.address={address}")
    journal = tmp_path / "out/journal.jsonl"
    wait_for(lambda: journal.exists() and journal.read_text().count('"event": "fold"') > 3)
    orphans = workers[0].children(recursive=True)
    workers[0].kill()
    killed = len(journal.read_text().splitlines())
    assert fit.wait(240) == 0
    wait_for(lambda: gone(orphans))
    assert dispatch(["fit", *keys, "out=local"]) == 0
    run, local = Run.open("out"), Run.open("local")
    assert any(event["event"] == "fold" for event in run.events[killed:])
    assert run.summary["score"] == local.summary["score"] > 0.8


@pytest.mark.skipif(confine.obstacle() is not None, reason="needs confinement")
def test_generated_code_is_confined_on_dask_workers(cluster, tmp_path):
    (tmp_path / "note.txt").write_text("12")
    job = Job("linecache:getlines", {"filename": str(tmp_path / "note.txt")})
    with DaskExecutor(cluster[0], None, None, unconfined=False) as executor:
        free, confined = executor.run_all([job, replace(job, confined=True)])
    assert (executor.jobs, free.value, confined.value) == (2, ["12\n"], [])


def test_dask_finishes_each_cell_once_although_a_worker_is_killed(cluster, tmp_path):
    address, workers, start = cluster
    keys = ["suite=shop.yaml", "out=out", "launcher=dask", f"launcher.address={address}"]
    sweep = start(
        *("spio", "bench", *keys, *QUICK, "-m", "system=xgboost,spio", "seed=0,1"),
        stderr=subprocess.PIPE,
    )

    def in_mid_search():
        for worker, name in zip(workers, ("first", "second"), strict=True):
            with suppress(OSError):  # folders come and go
                if list(tmp_path.glob(f"{name}/*/*/spio-cell-*/run/journal.jsonl")):
                    return worker

    victim = wait_for(in_mid_search)
    orphans = victim.children(recursive=True)
    victim.kill()
    progress = sweep.communicate(timeout=240)[1].decode()
    assert sweep.returncode == 0, progress
    (survivor,) = set(workers) - {victim}
    wait_for(lambda: gone(orphans) and gone(survivor.children(recursive=True)))
    results = pd.read_csv("out/results.csv")
    cells = [(system, seed) for seed in (0, 1) for system in ("xgboost", "spio")]
    assert list(zip(results.system, results.seed, strict=True)) == cells
    assert set(results.status) == {"ok"} and orphans
    assert all(progress.count(f"{system}, seed {seed}:") == 1 for system, seed in cells)
    assert len(list(tmp_path.glob("out/cells/*/*"))) == 4
    for run in results.run[results.system == "spio"]:
        assert Run.open(f"out/{run}").model.members


def test_dask_starts_its_own_cluster_on_loopback(tmp_path, spio_environment):
    pytest.importorskip("distributed")
    keys = ["suite=shop.yaml", "out=out", "launcher=dask", "system=xgboost"]
    cores = f"launcher.cores={min(2, joblib.cpu_count())}"
    with started("spio", "bench", *keys, cores, env=spio_environment()) as sweep:

        def family_at_work():
            family = sweep.children(recursive=True)
            with suppress(psutil.Error):
                return any("spio.bench.runner" in "".join(p.cmdline()) for p in family) and family

        family = wait_for(family_at_work)
        assert_loopback_only([sweep, *family])
        assert sweep.wait(120) == 0
    wait_for(lambda: gone(family))
    assert pd.read_csv("out/results.csv").status.tolist() == ["ok"]
