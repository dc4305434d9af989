"""The metrics. Inside the search everything is a loss; scores are for display.

The formulas are NumPy rather than scikit-learn's, whose import takes a second of every run and
whose input checks dominate the thousands of calls that choosing an ensemble makes. The tests hold
each one to scikit-learn's value.
"""

import difflib
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spio.runtime.errors import InputError

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]
_CLASSES = ("binary", "multiclass")
_TINY = 1e-15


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
        """NaN where it is undefined, as ROC AUC is on rows of one class."""
        if self.needs_labels and predictions.ndim == 2:
            factors = 1.0 if class_factors is None else np.asarray(class_factors)
            predictions = (predictions * factors).argmax(axis=1)
        with np.errstate(all="ignore"):
            return float(self.formula(y, predictions, weights))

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

    def check_target(self, y: np.ndarray) -> None:
        if self.name == "rmsle" and (y < 0).any():
            raise InputError(
                f"metric=rmsle takes logarithms, but the target is negative in {(y < 0).sum()} "
                "rows. Try metric=rmse or metric=mae."
            )


def _mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(values.mean() if weights is None else values @ weights / weights.sum())


def _by_score(
    hit: np.ndarray, scores: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the positives, and of the negatives, at each distinct score, lowest first."""
    rank = np.unique(scores, return_inverse=True)[1]
    weights = np.ones(len(hit)) if weights is None else weights
    return np.bincount(rank, weights * hit), np.bincount(rank, weights * ~hit)


def _auc(positive: np.ndarray, negative: np.ndarray) -> float:
    below = np.cumsum(negative) - negative / 2
    return float(positive @ below / (positive.sum() * negative.sum()))


def _precision_area(positive: np.ndarray, negative: np.ndarray) -> float:
    found, flagged = np.cumsum(positive[::-1]), np.cumsum((positive + negative)[::-1])
    return float(positive[::-1] @ (found / np.maximum(flagged, _TINY)) / positive.sum())


def _ranking(area: Callable[[np.ndarray, np.ndarray], float]) -> Formula:
    """With more than two classes: the mean, over those present, of each against the rest."""

    def formula(y: np.ndarray, proba: np.ndarray, weights: np.ndarray | None) -> float:
        classes = [1] if proba.shape[1] == 2 else np.unique(y)
        return float(np.mean([area(*_by_score(y == k, proba[:, k], weights)) for k in classes]))

    return formula


def _log_loss(y: np.ndarray, proba: np.ndarray, weights: np.ndarray | None) -> float:
    return _mean(-np.log(np.maximum(proba[np.arange(len(y)), y], _TINY)), weights)


def _tallies(y: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
    """By class: the weight of rows rightly labelled, truly of it, and labelled as it."""
    size = max(2, y.max() + 1, labels.max() + 1)
    weights = np.ones(len(y)) if weights is None else weights
    pairs = ((y, weights * (y == labels)), (y, weights), (labels, weights))
    return [np.bincount(classes, amounts, size) for classes, amounts in pairs]


def _balanced_accuracy(y: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    right, actual, _ = _tallies(y, labels, weights)
    return float(np.mean((right / actual)[actual > 0]))


def _f1(y: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    right, actual, predicted = _tallies(y, labels, weights)
    return float(2 * right[1] / max(actual[1] + predicted[1], _TINY))


def _f1_macro(y: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    right, actual, predicted = _tallies(y, labels, weights)
    return float(np.mean((2 * right / (actual + predicted))[actual + predicted > 0]))


def _rmse(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.sqrt(_mean((y - values) ** 2, weights)))


def _rmsle(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    return _rmse(np.log1p(y), np.log1p(np.maximum(values, 0)), weights)


def _r2(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    variance = _mean((y - _mean(y, weights)) ** 2, weights)
    return 1 - _mean((y - values) ** 2, weights) / variance if variance else np.nan


METRICS = {
    metric.name: metric
    for metric in (
        Metric("roc_auc", _ranking(_auc), _CLASSES),
        Metric("average_precision", _ranking(_precision_area), _CLASSES),
        Metric("log_loss", _log_loss, _CLASSES, higher_is_better=False),
        Metric("accuracy", lambda y, labels, w: _mean(y == labels, w), _CLASSES, needs_labels=True),
        Metric("balanced_accuracy", _balanced_accuracy, _CLASSES, needs_labels=True),
        Metric("f1", _f1, ("binary",), needs_labels=True),
        Metric("f1_macro", _f1_macro, _CLASSES, needs_labels=True),
        Metric("rmse", _rmse, ("regression",), higher_is_better=False),
        Metric("rmsle", _rmsle, ("regression",), higher_is_better=False),
        Metric("mae", lambda y, v, w: _mean(abs(y - v), w), ("regression",), False),
        Metric("r2", _r2, ("regression",)),
    )
}
_DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def get_metric(name: str | None, kind: str) -> Metric:
    name = name or _DEFAULTS[kind]
    if ":" in name:
        return _custom(name, kind)
    suitable = ", ".join(known for known, metric in METRICS.items() if kind in metric.kinds)
    if name not in METRICS:
        close = difflib.get_close_matches(name.lower(), METRICS, n=1, cutoff=0.5)
        hint = f"Did you mean '{close[0]}'? " if close else ""
        raise InputError(
            f"There is no metric '{name}'. {hint}A {kind} task takes {suitable}, "
            "or package.module:function."
        )
    if kind not in METRICS[name].kinds:
        raise InputError(f"metric={name} does not suit a {kind} task. Choose from {suitable}.")
    return METRICS[name]


def _custom(name: str, kind: str) -> Metric:
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:  # as `python -m spio` has it, and the console script has not
        sys.path.append(os.getcwd())
    try:
        function = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"metric={name} cannot be imported: {error}.") from error

    def formula(y: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        if predictions.ndim == 2 and kind == "binary":
            predictions = predictions[:, 1]
        try:
            extra = {} if weights is None else {"sample_weight": weights}
            return float(function(y, predictions, **extra))
        except Exception as error:
            raise InputError(f"metric={name} raised {type(error).__name__}: {error}") from error

    needs_labels = kind != "regression" and bool(getattr(function, "needs_labels", True))
    higher = getattr(function, "higher_is_better", None)
    if higher is None:
        higher = _prefers_high(formula, kind, needs_labels)
    return Metric(name, formula, (kind,), bool(higher), needs_labels, best=0.0)


def _prefers_high(formula: Formula, kind: str, needs_labels: bool) -> bool:
    """Whether right answers score above wrong ones. Guessing would maximise a user's error."""
    y: np.ndarray = np.arange(12) % (2 if kind == "binary" else 3)
    right, wrong = y, np.roll(y, 1)
    if kind == "regression":
        y, right, wrong = y + 1.0, right + 1.0, wrong + 1.0
    elif not needs_labels:
        table = 0.7 * np.eye(y.max() + 1) + 0.3 / (y.max() + 1)
        right, wrong = table[right], table[wrong]
    try:
        return not formula(y, right, None) < formula(y, wrong, None)
    except InputError:
        return True
