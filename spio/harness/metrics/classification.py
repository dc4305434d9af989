"""Metrics of class probabilities, and of decided classes."""

from collections.abc import Callable

import numpy as np

from spio.harness.metrics.metric import CLASSES, TINY, Formula, Metric, mean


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
    return float(positive[::-1] @ (found / np.maximum(flagged, TINY)) / positive.sum())


def _ranking(area: Callable[[np.ndarray, np.ndarray], float]) -> Formula:
    """With more than two classes: the mean, over those present, of each against the rest."""

    def formula(y: np.ndarray, proba: np.ndarray, weights: np.ndarray | None) -> float:
        classes = [1] if proba.shape[1] == 2 else np.unique(y)
        return float(np.mean([area(*_by_score(y == k, proba[:, k], weights)) for k in classes]))

    return formula


def _log_loss(y: np.ndarray, proba: np.ndarray, weights: np.ndarray | None) -> float:
    return mean(-np.log(np.maximum(proba[np.arange(len(y)), y], TINY)), weights)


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
    return float(2 * right[1] / max(actual[1] + predicted[1], TINY))


def _f1_macro(y: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    right, actual, predicted = _tallies(y, labels, weights)
    return float(np.mean((2 * right / (actual + predicted))[actual + predicted > 0]))


METRICS = (
    Metric("roc_auc", _ranking(_auc), CLASSES),
    Metric("average_precision", _ranking(_precision_area), CLASSES),
    Metric("log_loss", _log_loss, CLASSES, higher_is_better=False),
    Metric("accuracy", lambda y, labels, w: mean(y == labels, w), CLASSES, needs_labels=True),
    Metric("balanced_accuracy", _balanced_accuracy, CLASSES, needs_labels=True),
    Metric("f1", _f1, ("binary",), needs_labels=True),
    Metric("f1_macro", _f1_macro, CLASSES, needs_labels=True),
)
