"""What a metric is. Inside the search everything is a loss; scores are for display."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spio.runtime.errors import InputError

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]
CLASSES = ("binary", "multiclass")
TINY = 1e-15


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    kinds: tuple[str, ...]
    higher_is_better: bool = True
    needs_labels: bool = False  # decided classes, rather than probabilities
    best: float = 1.0  # of a metric where higher is better; its loss is the shortfall from this

    def score(
        self,
        y: np.ndarray,
        predictions: np.ndarray,
        weights: np.ndarray | None = None,
        class_factors: Sequence[float] | None = None,
    ) -> float:
        """NaN where it is undefined, as ROC AUC is on rows of one class, or where it raises."""
        try:
            return self._score(y, predictions, weights, class_factors)
        except InputError:
            return np.nan

    def loss(
        self,
        y: np.ndarray,
        predictions: np.ndarray,
        weights: np.ndarray | None = None,
        class_factors: Sequence[float] | None = None,
    ) -> float:
        return self.from_loss(self.score(y, predictions, weights, class_factors))  # its own inverse

    def from_loss(self, loss: float) -> float:
        return self.best - loss if self.higher_is_better else loss

    def error(self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> str:
        """What a user's metric raises on these predictions, if anything."""
        try:
            self._score(y, predictions, weights, None)
        except InputError as error:
            return str(error)
        return ""

    def _score(
        self,
        y: np.ndarray,
        predictions: np.ndarray,
        weights: np.ndarray | None,
        factors: Sequence[float] | None,
    ) -> float:
        if self.needs_labels and predictions.ndim == 2:
            predictions = (predictions * (1.0 if factors is None else np.asarray(factors))).argmax(
                1
            )
        with np.errstate(all="ignore"):
            return float(self.formula(y, predictions, weights))

    def check_target(self, y: np.ndarray) -> None:
        if self.name == "rmsle" and (y < 0).any():
            raise InputError(
                f"metric=rmsle takes logarithms, but the target is negative in {(y < 0).sum()} "
                "rows. Try metric=rmse or metric=mae."
            )


def mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(values.mean() if weights is None else values @ weights / weights.sum())
