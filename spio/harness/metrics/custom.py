"""`metric=package.module:function`: a user's own metric."""

import importlib
import os
import sys
import warnings
from dataclasses import replace

import numpy as np

from spio.harness.metrics.metric import Metric
from spio.runtime.errors import InputError


def custom_metric(name: str, kind: str) -> Metric:
    """What the function does not declare is found by trying it on made-up rows."""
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

    metric = Metric(name, formula, (kind,), best=0.0)
    with warnings.catch_warnings(action="ignore"):
        y, good = _made_up_rows(kind)
        labels = replace(metric, needs_labels=kind != "regression")
        tried = labels if np.isfinite(labels.score(y, good)) else metric
        # Guessing the direction would maximise a user's error.
        higher = not tried.score(y, good) < tried.score(y, np.roll(good, 1, axis=0))
        higher = bool(getattr(function, "higher_is_better", higher))
        metric, labels = (replace(each, higher_is_better=higher) for each in (metric, labels))
        if kind == "regression":
            return metric
        wanted = getattr(function, "needs_labels", None)
        wanted = not _rewards_probabilities(metric, labels, y, good) if wanted is None else wanted
    return labels if wanted else metric


def _made_up_rows(kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Targets, and good predictions of them. Classes are drawn by their probabilities."""
    rng = np.random.default_rng(0)
    if kind == "regression":
        return (y := rng.uniform(1, 3, 600)), y * rng.uniform(0.99, 1.01, 600)
    proba = rng.dirichlet(np.ones(2 if kind == "binary" else 3), 600)
    return rng.multinomial(1, proba).argmax(axis=1), proba


def _rewards_probabilities(
    metric: Metric, labels: Metric, y: np.ndarray, proba: np.ndarray
) -> bool:
    """Whether true probabilities score better than the classes of any threshold do."""
    cuts = [(cut, 1 - cut) for cut in np.linspace(0, 1, 21)] if proba.shape[1] == 2 else []
    decided = [labels.loss(y, proba, None, factors) for factors in (None, *cuts)]
    return metric.loss(y, proba) < min(filter(np.isfinite, decided), default=np.inf)
