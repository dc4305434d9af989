"""Predictions with one column shuffled at a time. Runs in a worker, and sees no labels."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.model import Model
from spio.runtime.pipeline import owners

MAX_COLUMNS = 100  # a wider table is screened first
_MAX_ROWS = 5_000
_MAX_REPEATS = 5
_MAX_VALUES = 20_000_000  # of predictions handed back
_BATCH_CELLS = 10_000_000
_FIRST_ROWS = 24
_FIRST_PREDICTIONS = 1_500  # fewer cost about as much


def shuffled_predictions(
    model: Model, X: pd.DataFrame, seed: int, seconds: float | None, threads: int
) -> dict[str, Any]:
    """`predictions[0]` is for `rows` of X as they are; `[i + 1]` has `columns[i]` of `donors`.

    Rows are added, in an order fixed by the seed, until there are enough or `seconds` are up.
    """
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    rng = np.random.default_rng(seed)
    repeats = min(_MAX_REPEATS, math.ceil(_MAX_ROWS / len(X)))
    rows, donors = (
        np.concatenate([rng.permutation(len(X)) for _ in range(repeats)])[:_MAX_ROWS]
        for _ in range(2)
    )
    columns = np.unique(owners(X.columns)).tolist()
    if len(columns) > MAX_COLUMNS:
        columns = _screen(model, X, rows[:64], donors[:64], rng, threads)
    groups = [[], *([column] for column in columns)]
    outputs = model.members[0].recipe.n_classes or 1
    wanted = min(len(rows), max(200, _MAX_VALUES // (len(groups) * outputs)))
    largest = max(1, _BATCH_CELLS // (len(groups) * X.shape[1]))
    parts, done, size = [], 0, max(_FIRST_ROWS, _FIRST_PREDICTIONS // len(groups))
    while (size := min(size, largest, wanted - done)) > 0:
        started, batch = time.monotonic(), slice(done, done + size)
        parts.append(_predict(model, X, rows[batch], donors[batch], groups, threads))
        done, now = done + size, time.monotonic()
        affordable = 0.8 * size * (deadline - now) / max(now - started, 1e-6)
        if affordable < min(size, _FIRST_ROWS):
            break
        size = int(min(affordable, wanted))
    places = {"columns": columns, "rows": rows[:done], "donors": donors[:done]}
    return places | {"predictions": np.concatenate(parts, axis=1)}


def _mixed(own: pd.DataFrame, other: pd.DataFrame, borrowed: np.ndarray) -> pd.DataFrame:
    """A copy of `own` for each row of `borrowed`, whose marked columns come from `other`."""
    both = pd.concat([own, other], ignore_index=True)
    positions = np.arange(len(own))
    columns = {
        name: both[name].array.take((borrowed[:, [at]] * len(own) + positions).ravel())
        for at, name in enumerate(own.columns)
    }
    return pd.DataFrame(columns)


def _predict(
    model: Model,
    X: pd.DataFrame,
    rows: np.ndarray,
    donors: np.ndarray,
    groups: Sequence[Sequence[int]],
    threads: int,
) -> np.ndarray:
    """One call for all the groups: on few rows, a pipeline's cost is nearly all overhead."""
    borrowed = np.zeros((len(groups), X.shape[1]), dtype=bool)
    for marks, group in zip(borrowed, groups, strict=True):
        marks[list(group)] = True
    values = model.predict(
        _mixed(X.iloc[rows], X.iloc[donors], borrowed[:, owners(X.columns)]), threads
    )
    return values.reshape(len(groups), len(rows), *values.shape[1:])


def _screen(
    model: Model,
    X: pd.DataFrame,
    rows: np.ndarray,
    donors: np.ndarray,
    rng: np.random.Generator,
    threads: int,
) -> list[int]:
    """The columns most likely to matter, for about 2 * sqrt(columns) shuffles.

    Laid out in a square, a column that matters moves the predictions both when its line is
    shuffled and when its file is.
    """
    side = math.ceil(math.sqrt(X.shape[1]))
    line, file = np.divmod(rng.permutation(X.shape[1]), side)
    groups = [np.flatnonzero(axis == at).tolist() for axis in (line, file) for at in range(side)]
    values = _predict(model, X, rows, donors, [[], *groups], threads)
    moved = np.abs(values[1:] - values[0]).reshape(len(groups), -1).mean(axis=1)
    bound = np.minimum(moved[line], moved[side + file])
    return sorted(np.argsort(-bound, kind="stable")[:MAX_COLUMNS].tolist())
