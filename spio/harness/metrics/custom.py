"""`metric=package.module:function`: a user's own metric."""

import importlib
import os
import sys

import numpy as np

from spio.harness.metrics.metric import Formula, Metric
from spio.runtime.errors import InputError


def custom_metric(name: str, kind: str) -> Metric:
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
