"""What the other rows with the same value are like."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns
from .lookup import places_in


class GroupStatistics(Step):
    """For each key: how many other training rows share it, and their means of `values`.

    A training row is left out of its own group, as a new row is.
    """

    def __init__(self, keys: list[str], values: list[str]) -> None:
        self.keys = keys
        self.values = values

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        own = pd.DataFrame(self.amounts(X), index=X.index)
        totals = {key: own.groupby(X[key]).sum() for key in self.keys}
        self.levels_ = {key: frame.index for key, frame in totals.items()}
        unseen = np.zeros(own.shape[1])
        self.totals_ = {key: np.vstack([frame, unseen]) for key, frame in totals.items()}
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
            cells = X[key]
            others = totals[places_in(self.levels_[key], cells)] - own
            others[cells.array.isna()] = np.nan
            new[f"{key} count"] = others[:, 0]
            for at, name in enumerate(self.values, 1):
                sums, counts = others[:, at], others[:, at + len(self.values)]
                new[f"{name} mean by {key}"] = sums / np.where(counts > 0, counts, np.nan)
        return with_columns(X, new)
