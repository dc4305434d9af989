"""The executor of one machine: each job gets a process that can be killed."""

import errno
import math
import os
import pickle
import shutil
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any

import joblib
import psutil

from spio.runtime.memory import total_memory
from spio.workers import wire
from spio.workers.executor import Done, Executor, Input, Job, Output, Stopped
from spio.workers.launch import Launcher, launcher, search_path

_PRINTED_BYTES = 4000
_LIBRARY_BYTES = 200 * 2**20  # of a process that has imported them
_WORKER_BYTES = 2**29  # the least that is worth a worker; not tuned
_MEMORY_SIGNS = ("bad_alloc", "Unable to allocate", "Memory allocation", "Cannot allocate memory")


def warm_up() -> None:
    """Start importing the libraries for the workers, beside whatever the caller does next."""
    launcher()


class LocalExecutor(Executor):
    def __init__(self, jobs: int | None, memory_gb: float | None = None) -> None:
        """With no `jobs`, a worker for each core that this process may use, if memory allows."""
        self._memory = min(total_memory(), (memory_gb or math.inf) * 2**30)
        # Past a container's limit the kernel kills without a word, so that limit is a cap too.
        self._capped = bool(memory_gb) or self._memory < psutil.virtual_memory().total
        room = int(self._memory / _WORKER_BYTES) - 1  # one share is this process's
        self.jobs = jobs or max(1, min(joblib.cpu_count(), room))
        self._slots = threading.Semaphore(self.jobs)
        self._running: dict[Path, Launcher] = {}
        self._data: Path | None = None
        self._lock = threading.Lock()
        self._closed = False

    def put(self, key: str, value: object) -> None:
        with self.file(key).open("wb") as stream:
            pickle.dump(value, stream, protocol=5)

    def kill(self) -> None:
        for folder, server in list(self._running.items()):
            server.kill(folder)

    def close(self) -> None:
        self._closed = True
        self.kill()
        if self._data:
            shutil.rmtree(self._data, ignore_errors=True)

    def run(self, job: Job) -> Done | Stopped:
        with self._slots:
            server = launcher(lasting=job.lasting and not job.confined)
            folder = Path(tempfile.mkdtemp(prefix="job-", dir=server.root))
            self._running[folder] = server
            try:
                (folder / "scratch").mkdir()
                with (folder / "job").open("wb") as stream:
                    pickle.dump((self._memory_bytes(job), search_path(), self._files(job)), stream)
                    pickle.dump(job, stream, protocol=5)
                seconds = max(job.seconds, 0.0)
                ran = (None, 0.0) if self._closed else server.run(folder, seconds, job.confined)
                ending = _ending(folder, job, *ran)
                # A full disk is no fault of the plan, unless generated code may have filled it.
                blameless = isinstance(ending, Stopped) and not job.confined
                if blameless and folder.exists() and shutil.disk_usage(folder).free < 2**20:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(server.root))
                return ending
            finally:
                del self._running[folder]
                shutil.rmtree(folder, ignore_errors=True)

    def _files(self, job: Job) -> dict[str, Path]:
        named = (value for value in job.arguments.values() if isinstance(value, Input | Output))
        return {value.key: self.file(value.key) for value in named}

    def file(self, key: str) -> Path:
        """Under the launcher's folder, which is removed however this process ends."""
        with self._lock:
            root = launcher().root
            self._data = self._data or Path(tempfile.mkdtemp(prefix="data-", dir=root))
        return self._data / key

    def _memory_bytes(self, job: Job) -> int | None:
        """A worker's share of what this process and the libraries leave of the cap."""
        if not self._capped:
            return int(self._memory / 2 / self.jobs) if job.confined else None
        copies = 1 if launcher().method == "fork" else self.jobs + 1
        free = self._memory - psutil.Process().memory_info().rss - copies * _LIBRARY_BYTES
        return int(max(free / self.jobs, 64 * 2**20))


def _ending(folder: Path, job: Job, status: int | None, seconds: float) -> Done | Stopped:
    printed = _tail(folder / "printed")
    if status is None:
        reason = f"It was still running after {job.seconds:.1f} s, and was stopped."
        return Stopped("timeout", reason, seconds, printed=printed)
    try:
        result: dict[str, Any] = dict(wire.read((folder / "result").read_bytes()))
        if "value" in result:
            usage = float(result["cpu_seconds"]), int(result["peak_bytes"])
            return Done(result["value"], seconds, printed, *usage)
        reason, step = str(result["reason"]), result.get("step")
    except (OSError, ValueError, TypeError, KeyError):
        if any(sign in printed for sign in _MEMORY_SIGNS):
            return Stopped("memory", "It ran out of memory.", seconds, printed=printed)
        how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        return Stopped("crash", f"Its process died ({how}).", seconds, printed=printed)
    short = result.get("cause") == "memory" or any(sign in reason for sign in _MEMORY_SIGNS)
    step = step if isinstance(step, str) else None
    return Stopped("memory" if short else "error", reason, seconds, step, printed)


def _tail(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            stream.seek(max(0, os.fstat(stream.fileno()).st_size - _PRINTED_BYTES))
            return stream.read().decode(errors="replace")
    except OSError:
        return ""
