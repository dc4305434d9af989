"""What the other rows with the same value are like."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns


class GroupStatistics(Step):
    """For each key: how many other training rows share it, and their means of `values`.

    A training row is left out of its own group, as a new row is.
    """

    def __init__(self, keys: list[str], values: list[str]) -> None:
        self.keys = keys
        self.values = values

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        own = pd.DataFrame(self.amounts(X), index=X.index)
        self.totals_ = {key: own.groupby(X[key]).sum() for key in self.keys}
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X).described(X, self.amounts(X))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.described(X, 0.0)

    def amounts(self, X: pd.DataFrame) -> np.ndarray:
        """For each row: 1, its values, and which of them are known."""
        values = X[self.values].to_numpy(float)
        return np.column_stack([np.ones(len(X)), np.nan_to_num(values), ~np.isnan(values)])

    def described(self, X: pd.DataFrame, own: Any) -> pd.DataFrame:
        new = {}
        for key, totals in self.totals_.items():
            cells, unseen = X[key], np.zeros(totals.shape[1])
            others = np.vstack([totals, unseen])[totals.index.get_indexer(cells)] - own
            others[cells.array.isna()] = np.nan
            new[f"{key} count"] = others[:, 0]
            sums, counts = np.split(others[:, 1:], 2, axis=1)
            means = sums / np.where(counts > 0, counts, np.nan)
            new |= {f"{name} mean by {key}": means[:, i] for i, name in enumerate(self.values)}
        return with_columns(X, new)
