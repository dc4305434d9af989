"""A process that imports the libraries once and forks a worker for each job.

It never trains: forking after a multi-threaded fit hangs the boosting libraries. It reads lines of
JSON, `{"start": folder}` or `{"kill": folder}`, and answers `{"ended": folder, "status": n}`. When
its input closes, however the parent ended, it kills the workers and removes their files.
"""

import json
import os
import select
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from spio.workers.startup import die_with_server, preload


def serve(root: Path) -> NoReturn:
    replies = os.dup(1)
    os.dup2(2, 1)  # a library that prints must not corrupt the replies
    workers: dict[int, str] = {}
    try:
        preload()
        with suppress(BrokenPipeError):
            _loop(replies, workers)
    finally:
        for pid in workers:
            _kill(pid)
        for pid in workers:
            os.waitpid(pid, 0)
        shutil.rmtree(root, ignore_errors=True)
    os._exit(0)


def _loop(replies: int, workers: dict[int, str]) -> None:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    os.write(replies, b'{"ready": true}\n')
    pending = b""
    while True:
        ready = select.select([0, woken], [], [])[0]
        if woken in ready:
            os.read(woken, 4096)
        while workers and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with suppress(OSError):
                os.killpg(ended[0], signal.SIGKILL)  # whatever it left running
            reply = {"ended": workers.pop(ended[0]), "status": os.waitstatus_to_exitcode(ended[1])}
            os.write(replies, json.dumps(reply).encode() + b"\n")
        if 0 in ready:
            if not (chunk := os.read(0, 65536)):
                return
            *lines, pending = (pending + chunk).split(b"\n")
            for request in map(json.loads, lines):
                if "start" in request:
                    workers[_fork(request["start"], (replies, woken, wake))] = request["start"]
                for pid in [pid for pid, job in workers.items() if job == request.get("kill")]:
                    _kill(pid)


def _fork(folder: str, private: tuple[int, ...]) -> int:
    if pid := os.fork():
        return pid
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        die_with_server()
        for descriptor in private:
            os.close(descriptor)
        from spio.workers.worker import work

        work(Path(folder))
        status = 0
    finally:
        os._exit(status)


def _kill(pid: int) -> None:
    for kill in (os.kill, os.killpg):
        with suppress(OSError):
            kill(pid, signal.SIGKILL)
