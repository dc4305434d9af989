"""Adds nothing: the measure against which other feature plans are judged. It runs after them."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step


class DropSparseLabels(Step):
    """Leaves out identifiers, names and free text: as categories they are only noise.

    So are many-valued labels that another plan has read as numbers.
    """

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        often = max(2, min(10, len(X) // 50))
        sparse = []
        for name in X.columns[[dtype.kind == "O" for dtype in X.dtypes]]:
            counts = np.bincount(X[name].array.factorize()[0] + 1)[1:]
            rare = counts[counts >= often].sum() < 0.4 * counts.sum()
            if len(counts) > 12 and (rare or f"{name} as number" in X):
                sparse.append(name)
        self.sparse_ = sparse if len(sparse) < X.shape[1] else []
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.sparse_)


def build(task: Any) -> DropSparseLabels:
    return DropSparseLabels()
