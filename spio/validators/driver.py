"""Runs probes for the gate, the smoke test and the full examination.

A probe is a top-level function that runs other people's code, so it is only called in a worker.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from spio.core.task import Table
from spio.runtime.pipeline import Labels
from spio.workers.executor import Done, Executor, Job, Stopped

Ending = Done | Stopped

# None of these sizes is tuned.
ROWS, _HELD_ROWS = 300, 48
_CLASS_ROWS = 6  # enough for five stratified inner folds
_LEAST_SECONDS = 0.05


def run_probe(
    executor: Executor,
    probe: Callable[..., Any],
    arguments: Mapping[str, Any],
    seconds: float,
    confined: bool,
) -> Ending:
    if seconds < _LEAST_SECONDS:
        return Stopped("timeout", "There was no time left to run it.", 0.0)
    return executor.run(Job(f"{probe.__module__}:{probe.__name__}", arguments, seconds, confined))


@contextmanager
def side_by_side(executor: Executor) -> Iterator[ThreadPoolExecutor]:
    """A thread for each worker. Leaving does not wait for them, so an interrupt is prompt."""
    pool = ThreadPoolExecutor(executor.jobs)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def sample(y: np.ndarray, size: int, seed: int, classes: int | None = None) -> np.ndarray:
    """About `size` positions, in order, with a few of each of the `classes` commonest classes."""
    order = np.random.default_rng(seed).permutation(len(y))
    if y.dtype.kind == "f" or len(y) <= size:
        return np.sort(order[:size])
    counts = np.bincount(y)
    commonest = np.argsort(-counts, kind="stable")[: min(classes or size, size // _CLASS_ROWS)]
    order = order[np.isin(y[order], commonest)]
    assured = np.concatenate([order[y[order] == label][:_CLASS_ROWS] for label in commonest])
    others = order[:size][~np.isin(order[:size], assured)]
    return np.sort(np.concatenate([assured, others[: size - len(assured)]]))


def split_sample(
    table: Table, seed: int, size: int = ROWS, classes: int | None = None
) -> dict[str, Any]:
    """The arguments of a probe of plans: `X` and `labels` to fit on, and unlabelled rows `held`."""
    size = min(len(table), size + _HELD_ROWS)
    rows = sample(table.y, size, seed, classes)
    held = np.zeros(len(rows), dtype=bool)
    held[np.random.default_rng(seed).permutation(len(rows))[: min(_HELD_ROWS, size // 4 + 1)]] = 1
    train = table.take(rows[~held])
    labels = Labels(train.y, train.weights, train.groups, train.times)
    return {"X": train.X, "labels": labels, "held": table.take(rows[held]).X}
