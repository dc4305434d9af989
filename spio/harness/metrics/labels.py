"""Metrics of decided classes."""

import numpy as np

from spio.harness.metrics.metric import CLASSES, TINY, Metric, mean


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
    Metric("accuracy", lambda y, labels, w: mean(y == labels, w), CLASSES, needs_labels=True),
    Metric("balanced_accuracy", _balanced_accuracy, CLASSES, needs_labels=True),
    Metric("f1", _f1, ("binary",), needs_labels=True),
    Metric("f1_macro", _f1_macro, CLASSES, needs_labels=True),
)
