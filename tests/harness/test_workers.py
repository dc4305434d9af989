import io

import numpy as np
import pytest

from spio.workers import wire
from spio.workers.executor import Done, Job, Stopped
from spio.workers.launch import Spawner
from spio.workers.local import LocalExecutor


def run(function, seconds=60, spawner=None, **arguments):
    with LocalExecutor(1, spawner=spawner) as workers:
        return workers.run(Job(function, arguments, seconds))


def test_a_job_returns_arrays():
    ending = run("numpy:linspace", start=0, stop=1, num=3)
    assert isinstance(ending, Done)
    assert ending.value.tolist() == [0, 0.5, 1]


def test_jobs_run_where_there_is_no_fork():
    spawner = Spawner()
    try:
        assert run("json:loads", spawner=spawner, s="[1]").value == [1]
    finally:
        spawner.close()


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("json:loads", {"s": "{"}, "error"),
        ("os:abort", {}, "crash"),
        ("signal:pause", {"seconds": 0.2}, "timeout"),
        ("pathlib:Path", {}, "error"),  # an object, which would have to be unpickled
    ],
)
def test_a_bad_ending_is_a_result(function, arguments, cause):
    ending = run(function, **arguments)
    assert isinstance(ending, Stopped)
    assert ending.cause == cause


def test_workers_do_not_inherit_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    spawner = Spawner()
    try:
        assert run("os:getenv", spawner=spawner, key="OPENAI_API_KEY").value is None
    finally:
        spawner.close()


def test_a_cut_result_is_never_read_as_whole():
    stream = io.BytesIO()
    wire.write({"a": np.arange(4.0), "b": b"bytes"}, stream)
    data = stream.getvalue()
    assert wire.read(data)["b"] == b"bytes"
    for cut in range(len(data)):
        with pytest.raises(ValueError):
            wire.read(data[:cut])
