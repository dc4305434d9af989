"""The executor of a Dask cluster. Each Dask worker hands its jobs to a local executor."""

import pickle
import threading
import time
import uuid
import warnings
from contextlib import ExitStack, suppress
from typing import Any

import joblib

from spio.core.extras import optional_library
from spio.runtime.errors import InputError
from spio.workers import confine
from spio.workers.cluster import connect, scheduler_lost, worker_threads
from spio.workers.executor import Done, Executor, Input, Job, Output, Stopped
from spio.workers.local import LocalExecutor, warm_up

_JOINING_SECONDS = 60  # for a first worker
_TRAVEL_SECONDS = 10  # beyond a job's own, for it to be sent, queued and answered

Data = tuple[str, bytes]  # a name that no other content has, and the content


class DaskExecutor(Executor):
    """Data is part of the task graph and outputs come back here, so a lost worker loses nothing."""

    def __init__(
        self, address: str | None, cores: int | None, memory_gb: float | None, unconfined: bool
    ) -> None:
        """`unconfined` lets generated code run on workers that cannot confine it."""
        self._distributed = optional_library("distributed", "dask")
        self._terms = uuid.uuid4().hex, memory_gb, unconfined
        self._data: dict[str, Any] = {}  # futures, by key
        self._running: set[Any] = set()
        with ExitStack() as stack:
            self._client = stack.enter_context(connect(cores or joblib.cpu_count(), 1, address))
            try:
                self._client.wait_for_workers(1, _JOINING_SECONDS)
            except TimeoutError:
                raise InputError(f"The Dask scheduler at {address} has no workers.") from None
            self._client.run(warm_up)
            self.jobs = sum(worker_threads(self._client))
            self._stack = stack.pop_all()

    def put(self, key: str, value: object) -> None:
        self._hold(key, pickle.dumps(value, protocol=5))

    def run(self, job: Job) -> Done | Stopped:
        keys = [value.key for value in job.arguments.values() if isinstance(value, Input)]
        inputs, start = {key: self._data[key] for key in keys}, time.monotonic()
        future = self._submit(_work, pickle.dumps(job, protocol=5), inputs, *self._terms)
        self._running.add(future)
        try:
            ending, outputs = future.result(timeout=max(0, job.seconds) + _TRAVEL_SECONDS)
        except (TimeoutError, self._distributed.KilledWorker, self._distributed.CancelledError):
            worker_threads(self._client)  # which raises if the scheduler is what was lost
            return Stopped("crash", "No Dask worker finished it.", time.monotonic() - start)
        finally:
            self._running.discard(future)
            future.release()
        for key, content in outputs.items():
            self._hold(key, content)
        assert isinstance(ending, Done | Stopped)
        return ending

    def kill(self) -> None:
        if self._running and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._running))
                self._client.run(_stop, self._terms[0], False, on_error="ignore")

    def close(self) -> None:
        """A joined cluster outlives the fit, and should be left with none of its data."""
        self.kill()
        with self._stack, suppress(OSError):
            if self._client.status == "running":
                self._client.run(_stop, self._terms[0], True, on_error="ignore")

    def _hold(self, key: str, content: bytes) -> None:
        self._data[key] = self._submit(_named, content)

    def _submit(self, *call: Any) -> Any:
        if self._client.status != "running":
            raise scheduler_lost()
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data can be lost
        return self._client.submit(*call, pure=False)


# The rest runs on the workers.

_lock = threading.Lock()
_executors: dict[tuple[str, str], tuple[LocalExecutor, dict[str, str]]] = {}  # by worker and fit


def _named(content: bytes) -> Data:
    return uuid.uuid4().hex, content


def _work(
    pickled: bytes, inputs: dict[str, Data], fit: str, memory_gb: float | None, unconfined: bool
) -> tuple[Done | Stopped, dict[str, bytes]]:
    from distributed import get_worker

    worker, job = get_worker(), pickle.loads(pickled)
    if job.confined and not unconfined and (obstacle := confine.obstacle()):
        reason = f"The Dask worker {worker.address} cannot confine an LLM's code: {obstacle}."
        return Stopped("error", reason, 0.0), {}
    with _lock:
        fresh = LocalExecutor(worker.state.nthreads, memory_gb)
        executor, written = _executors.setdefault((worker.address, fit), (fresh, {}))
        for key, (name, content) in inputs.items():
            if written.get(key) != name:
                executor.file(key).unlink(missing_ok=True)  # a running job may have it mapped
                executor.file(key).write_bytes(content)
                written[key] = name
    ending = executor.run(job)
    keys = [value.key for value in job.arguments.values() if isinstance(value, Output)]
    done = isinstance(ending, Done)
    return ending, {key: executor.file(key).read_bytes() for key in keys if done}


def _stop(fit: str, for_good: bool) -> None:
    with _lock:
        for key in [key for key in _executors if key[1] == fit]:
            if for_good:
                _executors.pop(key)[0].close()
            else:
                _executors[key][0].kill()
