"""Columns, and crosses of them, as whole numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


class Levels:
    """Numbers the values that each key has in the training rows. A key is a list of columns."""

    def __init__(self, X: pd.DataFrame, keys: list[list[str]]) -> None:
        self.keys = keys
        self.values = {name: pd.Index(X[name]).unique() for key in keys for name in key}
        self.levels = [pd.Index(numbers).unique() for numbers in self.combinations(X)]

    def codes(self, X: pd.DataFrame) -> list[np.ndarray]:
        """An unseen value gets -1."""
        pairs = zip(self.levels, self.combinations(X), strict=True)
        return [levels.get_indexer(numbers) for levels, numbers in pairs]

    def one_hot(self, X: pd.DataFrame) -> Any:
        codes = np.array(self.codes(X), dtype=int).reshape(-1, len(X)).T
        starts, known = np.cumsum([0, *map(len, self.levels)]), codes >= 0
        columns, rows = (codes + starts[:-1])[known], np.r_[0, known.sum(axis=1).cumsum()]
        ones = np.ones(len(columns), "float32")
        return sparse.csr_matrix((ones, columns, rows), shape=(len(X), starts[-1]))

    def combinations(self, X: pd.DataFrame) -> list[np.ndarray]:
        """For each key, a number that stands for each row's values."""
        places = {name: 1 + values.get_indexer(X[name]) for name, values in self.values.items()}
        found = []
        for key in self.keys:
            found.append(np.zeros(len(X), "int64"))
            for name in key:
                found[-1] = found[-1] * (1 + len(self.values[name])) + places[name]
        return found
