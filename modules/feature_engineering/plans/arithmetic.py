"""Ratios, differences, sums and products."""

from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.quick_importance import quick_importance
from ...common.plans.step import Step, with_columns

COUNT = 5


class Arithmetic(Step):
    """Combines pairs of strong columns, and keeps those that explain a quick model's errors.

    Trees cut one column at a time, so a ratio or a difference costs them many cuts.
    """

    def __init__(self, count: int, task: Any) -> None:
        self.count = count
        self.task = task

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        usable = X.columns[
            [dtype.kind != "O" or X[c].nunique() < 50 for c, dtype in X.dtypes.items()]
        ]
        self.formulas_: list[tuple[str, str, str]] = []
        if len(usable) < 2:
            return self
        gains, rows, errors = quick_importance(X[usable], y, self.task.n_classes, self.task.seed)
        sample = X.iloc[rows]
        numeric = [name for name in gains.nlargest(30).index if X[name].dtype.kind in "if"]
        strong = {n: sample[n].to_numpy(float) for n in numeric if sample[n].nunique() > 4}
        tried = {}
        for first, second in combinations(list(strong)[:12], 2):
            spreads = [np.nanstd(strong[name]) for name in (first, second)]
            for sign in "/*-+" if max(spreads) < 5 * min(spreads) else "/*":
                tried[first, sign, second] = ranges(combined(strong[first], sign, strong[second]))
        scores = {formula: explained(bins, errors)[0] for formula, bins in tried.items()}
        shortlist = sorted(scores, key=lambda formula: -scores[formula])[:40]
        while shortlist and len(self.formulas_) < self.count:
            best = max(shortlist, key=lambda formula: explained(tried[formula], errors)[0])
            errors = errors - explained(tried[best], errors)[1]
            self.formulas_.append(best)
            shortlist.remove(best)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {
            f"{a} {sign} {b}": combined(X[a].to_numpy(float), sign, X[b].to_numpy(float))
            for a, sign, b in self.formulas_
        }
        return with_columns(X, new)


def combined(first: np.ndarray, sign: str, second: np.ndarray) -> np.ndarray:
    operation = {"/": np.divide, "*": np.multiply, "-": np.subtract, "+": np.add}[sign]
    with np.errstate(all="ignore"):
        values = operation(first, second)
    return np.where(np.isfinite(values), values, np.nan)


def ranges(values: np.ndarray) -> np.ndarray:
    """Which of 16 equally full ranges each value is in. Blanks come last."""
    return np.searchsorted(np.sort(values)[np.arange(1, 16) * len(values) // 16], values)


def explained(bins: np.ndarray, errors: np.ndarray) -> tuple[float, np.ndarray]:
    """How much squared error the bins' means remove, and those means by row."""
    counts = np.bincount(bins)[:, None]
    means = np.column_stack([np.bincount(bins, error) for error in errors.T]) / (counts + 5)
    return float((counts * means**2).sum()), means.take(bins, axis=0)


def build(task: Any) -> Arithmetic:
    return Arithmetic(COUNT, task)
