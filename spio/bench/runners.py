"""The processes that run cells, under either launcher.

A runner serves one cell after another, so the libraries are imported once and outside any cell's
budget. If it dies, one cell fails and the next gets a new runner.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from spio.bench.cell import Failed, Order, Outcome
from spio.workers.launch import search_path

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# A Dask worker is never told if the sweep that it served was killed.
_IDLE_SECONDS = 300.0
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from spio.bench.runner import serve; serve()"


class Runner:
    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C cannot make half a fit look like a result.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *search_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, order: Order) -> Outcome:
        process, limit = self._process, _patience(order)
        assert process.stdin and process.stdout
        timer = threading.Timer(limit, process.kill)
        timer.daemon = True
        start = time.monotonic()
        timer.start()
        try:
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            outcome: Outcome = pickle.load(process.stdout)
            return outcome
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = process.wait()
            if time.monotonic() - start >= limit:
                return Failed(f"It was still running after {limit:.0f} s, and was stopped.")
            how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
            return Failed(f"Its process died ({how}).")
        finally:
            timer.cancel()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


class Runners:
    """Keeps the cells under way within `cores`. Safe between threads."""

    def __init__(self, cores: int) -> None:
        self._cores = self._free = cores
        self._changed = threading.Condition()
        self._idle: list[Runner] = []
        self._busy: set[Runner] = set()
        self._closed = False
        self._retiring = threading.Timer(_IDLE_SECONDS, self._retire_idle)

    def run(self, order: Order) -> Outcome:
        cores = order.settings.jobs or self._cores
        if cores > self._cores:
            return Failed(f"jobs={cores} is more than its {self._cores} cores.", refused=True)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= cores or self._closed)
            if self._closed:
                return Failed("The sweep was stopped.", refused=True)
            runner = self._living_runner()
            self._busy.add(runner)
            self._free -= cores
        try:
            return runner.run(order)
        finally:
            with self._changed:
                self._busy.remove(runner)
                self._idle.append(runner)
                self._free += cores
                self._retiring.cancel()
                self._retiring = threading.Timer(_IDLE_SECONDS, self._retire_idle)
                self._retiring.daemon = True
                self._retiring.start()
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._retiring.cancel()
            runners = [*self._idle, *self._busy]
            self._changed.notify_all()
        for runner in runners:
            runner.close()

    def _retire_idle(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().close()

    def _living_runner(self) -> Runner:
        while self._idle:
            if (runner := self._idle.pop()).alive:
                return runner
            runner.close()
        return Runner()


def _patience(order: Order) -> float:
    """A fit keeps to its own budget, so this only ends a hang. An LLM may take any time."""
    if order.settings.llm.provider != "none":
        return threading.TIMEOUT_MAX
    return min(5 * order.settings.budget.seconds + 600, threading.TIMEOUT_MAX)
