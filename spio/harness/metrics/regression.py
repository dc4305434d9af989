"""Metrics of predicted quantities."""

import numpy as np

from spio.harness.metrics.metric import Metric, mean


def _rmse(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.sqrt(mean((y - values) ** 2, weights)))


def _rmsle(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    return _rmse(np.log1p(y), np.log1p(np.maximum(values, 0)), weights)


def _r2(y: np.ndarray, values: np.ndarray, weights: np.ndarray | None) -> float:
    variance = mean((y - mean(y, weights)) ** 2, weights)
    return 1 - mean((y - values) ** 2, weights) / variance if variance else np.nan


METRICS = (
    Metric("rmse", _rmse, ("regression",), higher_is_better=False),
    Metric("rmsle", _rmsle, ("regression",), higher_is_better=False),
    Metric("mae", lambda y, v, w: mean(abs(y - v), w), ("regression",), higher_is_better=False),
    Metric("r2", _r2, ("regression",)),
)
