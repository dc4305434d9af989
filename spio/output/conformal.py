"""Fits intervals to out-of-fold errors: normalised conformal prediction (Papadopoulos, 2008).

The expected error is an additive gamma regression on the prediction and on the few columns that
clearly bear on it. Each row's score comes from a fit to other rows.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.intervals import Intervals, Term, basis, quantities
from spio.runtime.pipeline import possible_range

_MOST_ROWS, _MOST_COLUMNS, _MOST_TERMS, _MOST_SCORES = 10_000, 60, 6, 2000
_LEVELS, _FOLDS = 12, 5
_PENALTY = 8.0  # pulls an effect towards nothing, as so many typical rows would


def fit_intervals(X: pd.DataFrame, predictions: np.ndarray, y: np.ndarray) -> Intervals:
    """`X` may have no columns."""
    limits = [end if math.isfinite(end) else None for end in possible_range(y)]
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    errors = np.abs(y - predictions)[rows]
    sizes = errors.clip(None, np.quantile(errors, 0.99))  # or one outlier would decide
    sizes = np.maximum(sizes / (sizes.mean() or 1.0), 0.02)
    columns = {None: pd.Series(predictions[rows]), **_candidates(X.iloc[rows], sizes)}
    points = {name: found for name, cells in columns.items() if (found := _points(cells))}
    chosen = _forward({name: basis(columns[name], points[name]) for name in points}, sizes)
    design, logs = _design(chosen, len(rows)), np.zeros(len(rows))
    effects = _gamma(design, sizes)
    fitted = design[:, 1:] @ effects[1:]
    for fold in range(min(_FOLDS, len(rows)) if chosen else 0):
        held = np.arange(len(rows)) % _FOLDS == fold
        logs[held] = design[held] @ _gamma(design[~held], sizes[~held]) - effects[0]
    span = [float(fitted.min()), float(fitted.max())]
    scores = np.sort(errors / np.exp(logs.clip(span[0], span[1])))
    count = min(len(rows), _MOST_SCORES)
    ranks = -(-np.arange(1, count + 1) * len(rows) // count)
    parts = np.split(effects[1:], np.cumsum([block.shape[1] for block in chosen.values()]))
    terms = [Term(n, points[n], part.tolist()) for n, part in zip(chosen, parts, strict=False)]
    return Intervals(terms, span, scores[ranks - 1].tolist(), len(rows), limits)


def _candidates(X: pd.DataFrame, sizes: np.ndarray) -> dict[Any, pd.Series]:
    """Of a wide table's numbers, those that go most with the size of the errors."""
    numbers = X.select_dtypes("number")
    if numbers.shape[1] > _MOST_COLUMNS:
        values = np.nan_to_num((few := numbers.iloc[:2000]).to_numpy(float) - few.mean().to_numpy())
        likeness = np.abs(sizes[:2000] @ values) / (np.linalg.norm(values, axis=0) + 1e-300)
        X = X.drop(columns=numbers.columns[np.argsort(-likeness)[_MOST_COLUMNS:]])
    return dict(X.iloc[:, : 2 * _MOST_COLUMNS].items())


def _points(cells: pd.Series) -> list[Any]:
    if (values := quantities(cells)) is None:
        counts = cells.value_counts()
        return list(counts[counts >= 20].index[:_LEVELS])
    if not len(known := values[np.isfinite(values)]):
        return []
    shares = np.linspace(0.01, 0.99, int(np.clip(len(known) // 400, 3, 7)))
    return list(np.unique(np.quantile(known, shares)).tolist())


def _forward(blocks: Mapping[Any, np.ndarray], sizes: np.ndarray) -> dict[Any, np.ndarray]:
    """Adds the term that explains most of what is left, while that is well beyond chance."""
    chosen: dict[Any, np.ndarray] = {}
    inverses = {name: _inverse(block) for name, block in blocks.items()}
    while inverses and len(chosen) < _MOST_TERMS:
        design = _design(chosen, len(sizes))
        left = sizes / np.exp(design @ _gamma(design, sizes)) - 1
        left = (left - left.mean()) / (left.std() + 1e-9)
        merits = {}
        for name, inverse in inverses.items():
            sums, freedom = left @ blocks[name], len(inverse) - 1
            merits[name] = sums @ inverse @ sums - 2 * (freedom + math.log(len(blocks)))
        if merits[best := max(merits, key=merits.__getitem__)] <= 0:
            break
        chosen[best] = blocks[best]
        del inverses[best]
    return chosen


def _design(blocks: Mapping[Any, np.ndarray], rows: int) -> np.ndarray:
    return np.hstack([np.ones((rows, 1)), *blocks.values()])


def _inverse(design: np.ndarray) -> np.ndarray:
    return np.linalg.inv(design.T @ design + _PENALTY * np.eye(design.shape[1]))


def _gamma(design: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Fisher scoring, whose weights are all 1 under the log link."""
    inverse, effects = _inverse(design), np.zeros(design.shape[1])
    for _ in range(12):
        left = np.minimum(sizes / np.exp(design @ effects) - 1, 10.0)
        effects += inverse @ (left @ design - _PENALTY * effects)
    return effects
