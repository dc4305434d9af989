"""The base of the built-in transformers, and how they add columns."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

FEW_ROWS = True  # a few rows may come as a quicker stand-in for a DataFrame


class Step(TransformerMixin, BaseEstimator):
    """A transformer from frame to frame."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


def with_columns(X: pd.DataFrame, new: dict[str, Any]) -> pd.DataFrame:
    fresh = {name: values for name, values in new.items() if name not in X}
    if not isinstance(X, pd.DataFrame):
        return X.assign(**fresh)
    return pd.concat([X, pd.DataFrame(fresh, index=X.index)], axis=1)


def by_distinct(cells: pd.Series, read: Callable[[str], Sequence[float]]) -> np.ndarray:
    """A row of numbers for each cell. Each text is read once, and a blank as an empty one."""
    codes, texts = cells.array.factorize()
    return np.array([*map(read, np.asarray(texts).tolist()), read("")], dtype=float)[codes]
