"""A real tracking server and a real scoring server, both on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow
needs_mlflow = pytest.mark.skipif(not find_spec("mlflow"), reason="needs the extra mlflow")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@contextmanager
def mlflow_serving(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["mlflow", *arguments, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    process, url = subprocess.Popen(command, start_new_session=True), f"http://127.0.0.1:{port}"
    try:
        for _ in range(480):
            assert process.poll() is None
            with suppress(OSError), urlopen(f"{url}/health", timeout=5):
                break
            time.sleep(0.25)
        yield url
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def post(url, body, kind="application/json"):
    data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": kind}), timeout=60) as reply:
        return json.load(reply)


@needs_mlflow
def test_a_tracked_run_arrives_and_its_model_is_served(run_spio, call, make_table, monkeypatch):
    make_table().to_csv("t.csv", index=False)
    new = make_table(rows=40, seed=1).drop(columns="target")
    new.to_csv("new.csv", index=False)
    with mlflow_serving("server", "--backend-store-uri", "sqlite:///mlflow.db") as tracking:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking)
        keys = "data.path=t.csv", "data.target=target", "search.rounds=1", "modules.candidates=0"
        done = run_spio("fit", *keys, "tracker=mlflow", "out=r")
        assert (done.returncode, "MLflow" in done.stderr) == (0, False), done.stderr
        summary = json.loads(Path("r/summary.json").read_text())
        (run,) = post(f"{tracking}/api/2.0/mlflow/runs/search", {"experiment_ids": ["0"]})["runs"]
        assert (run["info"]["run_id"], run["info"]["status"]) == (
            summary["mlflow_run_id"],
            "FINISHED",
        )
        logged = {e["key"]: e["value"] for kind in ("metrics", "params") for e in run["data"][kind]}
        assert (logged["validation_roc_auc"], logged["data.target"]) == (summary["score"], "target")
        with urlopen(
            f"{tracking}/get-artifact?path=report.html&run_id={run['info']['run_id']}"
        ) as page:
            assert page.read() == Path("r/report.html").read_bytes()
        call("predict", "run=r", "data.path=new.csv", "proba=true", "out=p.csv")
        model = "-m", f"runs:/{summary['mlflow_run_id']}/model", "--env-manager", "local"
        with mlflow_serving("models", "serve", *model) as url:
            rows = json.loads(new.to_json(orient="split", index=False))
            found = post(f"{url}/invocations", {"dataframe_split": rows, "params": {"proba": True}})
    pd.testing.assert_frame_equal(pd.DataFrame(found["predictions"]), pd.read_csv("p.csv"))


@needs_mlflow
def test_an_exported_model_answers_each_form_of_request_as_predict_does(call, fitted_run):
    folder = fitted_run("regression").folder
    rows = folder.with_name("test.csv")
    assert call("export", f"run={folder}", "format=mlflow", "out=model")[0] == 0
    call("predict", f"run={folder}", f"data.path={rows}", "interval=0.9", "out=p.csv")
    expected, records = (
        pd.read_csv("p.csv"),
        json.loads(pd.read_csv(rows).to_json(orient="records")),
    )
    with mlflow_serving("models", "serve", "-m", "model", "--env-manager", "local") as url:
        asked = {"dataframe_records": records, "params": {"interval": 0.9}}
        np.testing.assert_allclose(
            pd.DataFrame(post(f"{url}/invocations", asked)["predictions"]), expected
        )
        for request in [
            (rows.read_text(), "text/csv"),
            ({"inputs": records},),
            ({"inputs": records[0]},),
        ]:
            found = pd.DataFrame(post(f"{url}/invocations", *request)["predictions"])
            np.testing.assert_allclose(found, expected[["target"]][: len(found)])


@needs_mlflow
def test_a_server_that_refuses_costs_a_warning_and_not_the_run(run_spio, monkeypatch, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        done = run_spio("fit", "search.rounds=1", "modules.candidates=0", "tracker=mlflow", "out=r")
    assert (done.returncode, "warning: The run is saved, but MLflow" in done.stderr) == (0, True)
    assert (tmp_path / "r/report.html").is_file()
