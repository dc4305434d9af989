"""Splits one prediction among the row's cells, by sampled Shapley values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from spio.runtime.pipeline import owners

_MAX_WALKS = 256
_MAX_STEPS = 30_000
_BATCH_CELLS = 10_000_000


class Shares(NamedTuple):
    """`average` plus the sum of `effects` is the row's prediction."""

    average: float  # the prediction for the background rows
    effects: np.ndarray  # by column; original cells and embeddings go with their own


def shapley(
    predict: Callable[[pd.DataFrame], np.ndarray],
    row: pd.DataFrame,
    background: pd.DataFrame,
    seed: int,
) -> Shares:
    """Turn background rows into `row` a cell at a time, crediting each cell with its step.

    Each order is also walked backwards, which settles the interactions of pairs exactly.

    >>> rows = pd.DataFrame({"a": [0.0, 2.0, 5.0], "b": [1.0, 1.0, 0.0]})
    >>> shapley(lambda X: (3 * X.a + X.b).to_numpy(), rows[2:], rows[:2], seed=0)
    Shares(average=4.0, effects=array([12., -1.]))
    """
    width, rng = len(np.unique(owners(row.columns))), np.random.default_rng(seed)
    pairs = max(4, min(_MAX_WALKS, _MAX_STEPS // (width + 1)) // 2)
    if pairs > len(background):
        pairs -= pairs % len(background)  # every background row counts the same
    origins = np.resize(rng.permutation(len(background)), pairs).repeat(2)
    turns = rng.permuted(np.tile(np.arange(width), (pairs, 1)), axis=1).repeat(2, axis=0)
    turns[1::2] = width - 1 - turns[1::2]  # the step at which each column changes
    together = max(1, _BATCH_CELLS // (width * (width + 1)))
    walks = []
    for start in range(0, len(origins), together):
        batch = slice(start, start + together)
        steps = _steps(row, background, origins[batch], turns[batch])
        walks.append(predict(steps).reshape(-1, width + 1))
    values = np.concatenate(walks)
    effects = np.take_along_axis(np.diff(values, axis=1), turns, axis=1).mean(axis=0)
    return Shares(float(values[:, 0].mean()), effects)


def _steps(
    row: pd.DataFrame, background: pd.DataFrame, origins: np.ndarray, turns: np.ndarray
) -> pd.DataFrame:
    """Every stage of every walk, from its background row to `row`."""
    both = pd.concat([background, row], ignore_index=True)
    stages = np.arange(turns.shape[1] + 1)
    sources = (
        np.where(turn[:, None] < stages, len(background), origins[:, None]).ravel()
        for turn in turns.T[np.unique(owners(row.columns), return_inverse=True)[1]]
    )
    return pd.DataFrame(
        {name: both[name].array.take(at) for name, at in zip(row.columns, sources, strict=True)}
    )
