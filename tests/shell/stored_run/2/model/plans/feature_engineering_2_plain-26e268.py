"""Adds nothing: the measure against which other feature plans are judged. It runs after them."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class Step(TransformerMixin, BaseEstimator):
    """A transformer from frame to frame."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


def with_columns(X: pd.DataFrame, new: dict[str, Any]) -> pd.DataFrame:
    fresh = {name: values for name, values in new.items() if name not in X.columns}
    return pd.concat([X, pd.DataFrame(fresh, index=X.index)], axis=1)


class DropSparseLabels(Step):
    """Leaves out identifiers, names and free text: as categories they are only noise."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        often = max(2, min(10, len(X) // 50))
        sparse = []
        for name in X.columns[[dtype.kind == "O" for dtype in X.dtypes]]:
            counts = np.bincount(X[name].array.factorize()[0] + 1)[1:]
            if len(counts) > 12 and counts[counts >= often].sum() < 0.4 * counts.sum():
                sparse.append(name)
        self.sparse_ = sparse if len(sparse) < X.shape[1] else []
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.sparse_)


def build(task: Any) -> DropSparseLabels:
    return DropSparseLabels()
