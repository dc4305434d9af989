"""Reads anyone's predictions into one form, or says what is wrong with them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Reader:
    classes: tuple[Any, ...]  # the task's; none in regression
    present: tuple[Any, ...]  # those in the training rows, sorted

    def of_estimator(self, estimator: Any, X: pd.DataFrame) -> np.ndarray:
        """Values as one column; or probabilities, then the number of the predicted class."""
        if not self.classes:
            return self._values(estimator.predict(X.copy()), len(X))
        decided = self._labels(_array(estimator.predict(X.copy()), len(X)))
        if not hasattr(estimator, "predict_proba"):
            return np.column_stack([np.eye(len(self.classes))[decided], decided])
        order = getattr(estimator, "classes_", None)
        order = self.present if order is None else tuple(order)
        order = order if set(order) <= set(self.classes) else self.present
        values = _array(estimator.predict_proba(X.copy()), len(X))
        return np.column_stack([self._probabilities(values, order), decided])

    def of_function(self, function: Any, X: pd.DataFrame) -> np.ndarray:
        """The same form, from labels, probabilities, or the second of two classes' probability."""
        if not self.classes:
            return self._values(function(X.copy()), len(X))
        values = _array(function(X.copy()), len(X))
        if values.ndim == 2 or (len(self.classes) == 2 and not self._are_labels(values)):
            proba = self._probabilities(values, self.present)
        else:
            proba = np.eye(len(self.classes))[self._labels(values)]
        return np.column_stack([proba, np.zeros(len(X))])

    def _values(self, output: Any, rows: int) -> np.ndarray:
        values = _array(output, rows)
        if values.ndim != 1:
            raise ValueError(f"It gave {values.shape[1]} values for each row, not one.")
        return _finite(values).reshape(rows, 1)

    def _are_labels(self, values: np.ndarray) -> bool:
        return values.dtype.kind != "f" or set(values.tolist()) <= set(self.classes)

    def _labels(self, values: np.ndarray) -> np.ndarray:
        if values.ndim != 1:
            raise ValueError(f"It gave {values.shape[1]} labels for each row, not one.")
        numbers = {label: number for number, label in enumerate(self.classes)}
        if strange := [value for value in values.tolist() if value not in numbers]:
            raise ValueError(
                f"It predicted {strange[0]!r}, which is not one of the target's classes "
                f"({', '.join(map(repr, self.classes[:6]))})."
            )
        return np.array([numbers[value] for value in values.tolist()], dtype=int)

    def _probabilities(self, values: np.ndarray, order: tuple[Any, ...]) -> np.ndarray:
        values = _finite(values)
        if values.ndim == 1:
            values = np.column_stack([1 - values, values])
        if values.shape[1] == len(self.classes) != len(order):
            order = self.classes
        if values.shape[1] != len(order):
            raise ValueError(f"It gave {values.shape[1]} probabilities for {len(order)} classes.")
        if (values < -1e-6).any() or (np.abs(values.sum(axis=1) - 1) > 1e-3).any():
            raise ValueError("It gave rows that are not probabilities adding up to 1.")
        proba = np.zeros((len(values), len(self.classes)))
        proba[:, [self.classes.index(label) for label in order]] = values.clip(0, 1)
        return proba


def predictions_in(outputs: np.ndarray) -> np.ndarray:
    """The part of a Reader's output that a metric takes."""
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs[:, :-1]


def _array(output: Any, rows: int) -> np.ndarray:
    values = np.asarray(output)
    if values.ndim not in (1, 2):
        raise ValueError(
            f"It gave {type(output).__name__} of shape {values.shape} for {rows} rows."
        )
    if len(values) != rows:
        raise ValueError(f"It gave {len(values)} predictions for {rows} rows.")
    return values[:, 0] if values.shape[1:] == (1,) else values


def _finite(values: np.ndarray) -> np.ndarray:
    values = values.astype(float)
    if bad := int((~np.isfinite(values.reshape(len(values), -1))).any(axis=1).sum()):
        raise ValueError(f"{bad} of {len(values)} predictions are NaN or infinite.")
    return values
