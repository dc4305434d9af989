"""Stands in for the fork server where there is no safe fork: its workers last, job after job.

It takes the same requests, and also answers `{"started": folder, "waited": seconds}`. It runs no
job itself, so it can always kill the workers when its input closes. It uses no signal or `select`,
which Windows lacks.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NoReturn

import psutil

from spio.workers.launch import start_python
from spio.workers.startup import die_with_server, preload

_IDLE_SECONDS = 30  # then workers give their memory back; not tuned

Worker = subprocess.Popen[bytes]


def serve(root: Path) -> NoReturn:
    pool = _Pool(root)
    try:
        pool.run()
    finally:
        for worker in list(pool.workers):
            pool.dismiss(worker)
        os.chdir(root.parent)  # Windows does not remove a working folder
        shutil.rmtree(root, ignore_errors=True)
        os._exit(0)


def take_jobs(root: Path) -> NoReturn:
    """A worker: it writes a line whenever it is free, and reads the next job's folder."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(2, 1)
    die_with_server()
    preload()
    from spio.workers.worker import work_and_tidy

    try:
        while os.write(replies, b"\n") and work_and_tidy(Path(json.loads(requests.readline()))):
            pass
        os._exit(0)
    finally:
        os._exit(1)


class _Pool:
    def __init__(self, root: Path) -> None:
        self.workers: set[Worker] = set()
        self._root = root
        self._lines: SimpleQueue[tuple[Worker | None, bytes]] = SimpleQueue()
        self._waiting: dict[str, float] = {}  # jobs, and since when
        self._confined: set[str] = set()
        self._starting: set[Worker] = set()
        self._unused: list[Worker] = []
        self._used: list[Worker] = []
        self._busy: dict[Worker, str] = {}

    def run(self) -> None:
        self._listen(None, sys.stdin.buffer)
        self._top_up()
        while True:
            try:
                worker, line = self._lines.get(timeout=_IDLE_SECONDS)
            except Empty:
                for worker in () if self._busy else self._used + self._unused:
                    self.dismiss(worker)
                continue
            if worker in self.workers:
                self._hear(worker, alive=bool(line))
            elif worker is None and line:
                self._obey(json.loads(line))
            elif worker is None:
                return

    def dismiss(self, worker: Worker) -> int:
        """Kill it, and whatever it left running."""
        with suppress(OSError, psutil.Error):
            if sys.platform == "win32":
                for child in psutil.Process(worker.pid).children(recursive=True):
                    child.kill()
            else:
                os.killpg(worker.pid, signal.SIGKILL)
        worker.kill()
        for group in (self.workers, self._starting, self._unused, self._used):
            if worker in group:
                group.remove(worker)
        return worker.wait()

    def _obey(self, request: dict[str, Any]) -> None:
        if folder := request.get("start"):
            self._waiting[folder] = time.monotonic()
            if request["confined"]:
                self._confined.add(folder)
            self._assign()
            self._top_up()
        elif self._waiting.pop(request["kill"], None) is not None:
            self._end(request["kill"], 1)
        for worker in [w for w, folder in self._busy.items() if folder == request.get("kill")]:
            self._hear(worker, alive=False)

    def _hear(self, worker: Worker, alive: bool) -> None:
        folder, new = self._busy.pop(worker, None), worker in self._starting
        if alive and new:
            self._starting.remove(worker)
            self._unused.append(worker)
            _reply(ready=True)
        elif alive and folder and folder not in self._confined:
            self._used.append(worker)
            self._end(folder, 0)
        else:
            status = self.dismiss(worker)
            if folder:
                self._end(folder, status)
                self._top_up()
            elif new:  # starting another might fail for ever, so a job bears the loss
                _reply(ready=True)
                if self._waiting:
                    self._end(self._waiting.popitem()[0], status)
        self._assign()

    def _assign(self) -> None:
        for folder in list(self._waiting):
            # A used worker's memory holds other folds' labels, and its threads would stay free.
            if idle := self._unused if folder in self._confined else self._used or self._unused:
                worker = idle.pop()
                self._busy[worker] = folder
                assert worker.stdin
                with suppress(OSError):  # its listener will report its death
                    worker.stdin.write(json.dumps(folder).encode() + b"\n")
                _reply(started=folder, waited=time.monotonic() - self._waiting.pop(folder))

    def _top_up(self) -> None:
        """A worker for each job that waits, a spare while confined jobs use them up, two at least.

        A spare at all times halved the paths of a 20 s fit on two cores (spaceship_titanic).
        """
        wanted = len(self._waiting) + bool(self._confined and not self._unused)
        for _ in range(max(wanted - len(self._starting), 2 - len(self.workers))):
            worker = start_python(__name__, "take_jobs", self._root)
            self.workers.add(worker)
            self._starting.add(worker)
            self._listen(worker, worker.stdout)

    def _end(self, folder: str, status: int) -> None:
        self._confined.discard(folder)
        _reply(ended=folder, status=status)

    def _listen(self, worker: Worker | None, stream: IO[bytes] | None) -> None:
        def listen() -> None:
            with suppress(OSError):
                for line in stream or ():
                    self._lines.put((worker, line))
            self._lines.put((worker, b""))

        threading.Thread(target=listen, daemon=True).start()


def _reply(**reply: object) -> None:
    os.write(1, json.dumps(reply).encode() + b"\n")
