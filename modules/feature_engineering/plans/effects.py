"""Cross-fitted target encodings."""

from typing import Any

import numpy as np
import pandas as pd

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted
from .levels import Levels, shrunk_means


class TargetEffects(CrossFitted):
    """For each key (a column, or several together): what its value says about the target.

    That is given twice: as the target's mean, and as the effect that remains once the `covariates`
    are allowed for. Both are shrunk as far as the key is noisy. A training row's numbers
    come from other rows only.
    """

    def __init__(self, keys: list[list[str]], covariates: list[str], task: Any) -> None:
        self.keys = keys
        self.covariates = covariates
        self.task = task

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        self.levels_ = Levels(X, self.keys)
        codes = self.levels_.codes(X)
        covariates = [coarse_codes(X[name]) for name in self.covariates if name in X]
        targets, weights = self.targets(y), self.weights(len(X))
        self.names_ = self.names(targets.shape[1])
        values = np.zeros((len(codes), len(X), len(self.names_)))
        for fit, held in self.splits():
            keys, others = [code[fit] for code in codes], [code[fit] for code in covariates]
            self.tables_ = self.tables(keys, others, targets[fit], weights[fit])
            for index, table in enumerate(self.tables_):
                values[index, held] = table[codes[index][held]]
        return self.named(X, values)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(self.tables_, self.levels_.codes(X), strict=True)  # -1 is a row of zeros
        return self.named(X, [table[code] for table, code in pairs])

    def tables(self, keys: list, covariates: list, targets: Any, weights: Any) -> list[np.ndarray]:
        sizes = [len(levels) + 1 for levels in self.levels_.levels]
        left = targets - weights @ targets / max(weights.sum(), 1e-12)
        means = [shrunk_means(k, left, weights, n) for k, n in zip(keys, sizes, strict=True)]
        terms = [(code, code.max() + 1) for code in covariates] + list(
            zip(keys, sizes, strict=True)
        )
        effects = [np.zeros((size, targets.shape[1])) for _, size in terms]
        for _ in range(2):  # backfitting: each term in turn learns what the others leave
            for index, (code, size) in enumerate(terms):
                left += effects[index][code]
                effects[index] = shrunk_means(code, left, weights, size)
                left -= effects[index][code]
        return [np.hstack(pair) for pair in zip(means, effects[len(covariates) :], strict=True)]

    def names(self, count: int) -> list[str]:
        """Of a table's columns, for `count` target columns."""
        endings = [f" {index}" for index in range(count)] if count > 1 else [""]
        return [kind + ending for kind in ("target mean", "effect") for ending in endings]

    def named(self, X: pd.DataFrame, values: Any) -> pd.DataFrame:
        new = {
            f"{' & '.join(key)} {name}": block[:, index]
            for key, block in zip(self.keys, values, strict=True)
            for index, name in enumerate(self.names_)
        }
        return with_columns(X, new)


def coarse_codes(cells: pd.Series) -> np.ndarray:
    """A number for each label, or for each of 24 ranges of a quantity."""
    codes, levels = pd.factorize(cells, sort=True)
    if cells.dtype.kind != "O" and len(levels) > 32:
        codes = np.searchsorted(np.quantile(codes, np.linspace(0, 1, 25)[:-1]), codes)
    return codes + 1
