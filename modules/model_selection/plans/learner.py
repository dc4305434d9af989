"""The base of the built-in models."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator


class Learner(BaseEstimator):
    """Subclasses give `outputs`: a column of probabilities for each class, or one of values."""

    def set_params(self, **params: Any) -> Self:
        """Also takes the former names, which tuning plans may use."""
        names = {"distance": "rounds_times_rate", "bend": "spline_scale", "work": "fit_seconds"}
        return super().set_params(**{names.get(name, name): v for name, v in params.items()})

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        proba = np.asarray(self.outputs(X), dtype=float).reshape(len(X), -1)
        return np.hstack([1 - proba, proba]) if proba.shape[1] == 1 else proba

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.task.n_classes:
            return self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.outputs(X), dtype=float).ravel()

    def inner_splits(self, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The first inner splits, as many as hold out about `rows` rows together."""
        held = np.cumsum([len(held) for _, held in self.task.splits])
        return list(self.task.splits[: np.searchsorted(held, rows) + 1])


def unit_weights(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None or not weights.any() else weights / weights.mean()


def as_matrix(X: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """The frame as numbers, and which of its columns are codes of categories."""
    categorical = [i for i, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    if not categorical:
        return X.to_numpy(dtype=np.float32), categorical
    columns = [getattr(cells.array, "codes", cells.array) for _, cells in X.items()]
    return np.array(columns, dtype=np.float32).T, categorical
