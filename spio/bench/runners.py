"""The processes that run cells, under either launcher.

A runner serves one cell after another, so the libraries are imported once and outside any cell's
budget. If it dies, one cell fails and the next gets a new runner.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from typing import Any, BinaryIO

import joblib

from spio.bench.cell import PEERS, THREAD_VARIABLES, CellFailure, CellOutcome, CellTrial
from spio.workers.launch import launcher, search_path

# A Dask worker is never told if the sweep that it served was killed.
_IDLE_SECONDS = 300.0
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from spio.bench.runners import serve; serve()"


def run_locally(
    trials: Sequence[CellTrial], cores: int
) -> Generator[tuple[CellTrial, CellOutcome], None, None]:
    """`launcher=local`: cells side by side on this machine."""
    at_once = max(1, cores // min(trial.settings.jobs or cores for trial in trials))
    parallel = joblib.Parallel(
        at_once, backend="threading", return_as="generator_unordered", batch_size=1
    )
    with closing(Runners(cores)) as runners:

        def run(trial: CellTrial) -> tuple[CellTrial, CellOutcome]:
            return trial, runners.run(trial)

        yield from parallel(joblib.delayed(run)(trial) for trial in trials)


class Runner:
    def __init__(self) -> None:
        # In a session of its own, so that Ctrl-C cannot make half a fit look like a result.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *search_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1"),
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, trial: CellTrial) -> CellOutcome:
        process, limit = self._process, _patience(trial)
        assert process.stdin and process.stdout
        timer = threading.Timer(limit, process.kill)
        timer.daemon = True
        start = time.monotonic()
        timer.start()
        try:
            pickle.dump(trial, process.stdin)
            process.stdin.flush()
            outcome: CellOutcome = pickle.load(process.stdout)
            return outcome
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = process.wait()
            if time.monotonic() - start >= limit:
                return CellFailure(f"It was still running after {limit:.0f} s, and was stopped.")
            how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
            return CellFailure(f"Its process died ({how}).")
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

    def run(self, trial: CellTrial) -> CellOutcome:
        cores = trial.settings.jobs or self._cores
        if cores > self._cores:
            return CellFailure(f"jobs={cores} is more than its {self._cores} cores.", refused=True)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= cores or self._closed)
            if self._closed:
                return CellFailure("The sweep was stopped.", refused=True)
            runner = self._living_runner()
            self._busy.add(runner)
            self._free -= cores
        try:
            return runner.run(trial)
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


def _patience(trial: CellTrial) -> float:
    """A fit keeps to its own budget, so this only ends a hang. An LLM may take any time."""
    if trial.settings.llm.provider != "none" and trial.system not in PEERS:
        return threading.TIMEOUT_MAX
    return min(5 * trial.settings.budget.seconds + 600, threading.TIMEOUT_MAX)


def serve() -> None:
    """A runner's own process: trials come in on standard input, and outcomes go out."""
    trials: queue.SimpleQueue[Any] = queue.SimpleQueue()
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints must not be taken for an outcome
    launcher()  # the workers' libraries load beside ours

    from spio.bench.measure import measure

    threading.Thread(target=_listen, args=(incoming, trials), daemon=True).start()
    while True:
        trial = trials.get()
        launcher().wait_until_ready()
        pickle.dump(measure(trial), outgoing)
        outgoing.flush()


def _listen(incoming: BinaryIO, trials: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            trials.put(pickle.load(incoming))
    finally:
        os._exit(1)  # the sweep is gone, even in mid-cell; the fork server follows this process
