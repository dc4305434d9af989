"""The four ways to cut a table into training, validation and test rows: 70, 15 and 15%."""

import numpy as np
import pandas as pd

from spio.runtime.errors import InputError
from spio.runtime.splits import make_splits

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]

_NAMES = {"train": 0, "training": 0, "valid": 1, "validation": 1, "val": 1, "dev": 1, "test": 2}


def dealt(y: np.ndarray, seed: int, groups: np.ndarray | None = None) -> Parts:
    """At random, balancing the target; with groups, each whole on one side."""
    folds = [held for _, held in make_splits(y, 20, seed, groups)]
    if len(folds) < 3:
        raise InputError("Training, validation and test rows need at least three groups or rows.")
    share = max(1, round(0.15 * len(folds)))
    part = np.zeros(len(y), dtype=int)
    for place, fold in enumerate(np.random.default_rng(seed).permutation(len(folds))[: 2 * share]):
        part[folds[fold]] = 1 + place % 2
    return _parts(part, np.arange(len(y)), "The random split")


def ordered(times: np.ndarray) -> Parts:
    """Earliest to latest. Rows of one moment stay together."""
    order = np.argsort(times, kind="stable")
    cuts = times[order[[int(0.7 * len(order)), int(0.85 * len(order))]]]
    return _parts(np.searchsorted(cuts, times, side="right"), order, "Splitting by time")


def predefined(cells: pd.Series) -> Parts:
    names = cells.astype("str").str.strip().str.lower()
    if len(unknown := cells[~names.isin(_NAMES)]):
        raise InputError(
            f"The split column '{cells.name}' holds {unknown.iloc[0]!r}. It takes train, valid "
            "and test."
        )
    part = names.map(_NAMES).to_numpy(int)
    return _parts(part, np.arange(len(part)), f"The split column '{cells.name}'")


def _parts(part: np.ndarray, order: np.ndarray, how: str) -> Parts:
    train, valid, test = (order[part[order] == number] for number in range(3))
    for name, rows in (("training", train), ("validation", valid), ("test", test)):
        if not len(rows):
            raise InputError(f"{how} leaves no {name} rows.")
    return train, valid, test
