"""Columns, and crosses of them, as whole numbers, and the means of their levels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .lookup import places_in


class Levels:
    """Numbers the values that each key has in the training rows. A key is a list of columns."""

    def __init__(self, X: pd.DataFrame, keys: list[list[str]]) -> None:
        self.keys = keys
        self.values = {name: pd.Index(X[name]).unique() for key in keys for name in key}
        self.levels = [pd.Index(numbers).unique() for numbers in self.combinations(X)]

    def codes(self, X: pd.DataFrame) -> list[np.ndarray]:
        """An unseen value gets -1."""
        pairs = zip(self.levels, self.combinations(X), strict=True)
        return [places_in(levels, numbers) for levels, numbers in pairs]

    def one_hot(self, by_key: list[np.ndarray], count: int) -> Any:
        """From the `codes` of so many rows."""
        codes = np.array(by_key, dtype=int).reshape(-1, count).T
        starts, known = np.cumsum([0, *map(len, self.levels)]), codes >= 0
        columns, rows = (codes + starts[:-1])[known], np.r_[0, known.sum(axis=1).cumsum()]
        ones = np.ones(len(columns), "float32")
        return sparse.csr_matrix((ones, columns, rows), shape=(count, starts[-1]))

    def combinations(self, X: pd.DataFrame) -> list[np.ndarray]:
        """For each key, a number that stands for each row's values."""
        places = {name: 1 + places_in(values, X[name]) for name, values in self.values.items()}
        found = []
        for key in self.keys:
            found.append(np.zeros(len(X), "int64"))
            for name in key:
                found[-1] = found[-1] * (1 + len(self.values[name])) + places[name]
        return found


def shrunk_means(codes: np.ndarray, values: np.ndarray, weights: Any, size: int) -> np.ndarray:
    """Each level's mean of centred values, pulled towards zero by empirical Bayes."""
    counts = np.bincount(codes, weights, size)[:, None]
    sums = np.column_stack([np.bincount(codes, weights * column, size) for column in values.T])
    levels, rows = np.count_nonzero(counts), counts.sum()
    between = (sums**2 / np.maximum(counts, 1e-12)).sum()
    within = max((weights @ values**2).sum() - between, 1e-12) / max(rows - levels, 1)
    signal = max((between - levels * within) / max(rows, 1), 1e-12)
    return sums / (counts + np.clip(within / signal, 0.3, 100))
