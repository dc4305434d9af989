"""Scores with the decision threshold tuned, for the metrics that have one."""

import numpy as np

from spio.harness.scorer import Scorer
from spio.harness.threshold import class_factors


def decision(judge: Scorer, predictions: np.ndarray) -> tuple[float, ...] | None:
    if not judge.metric.needs_labels:
        return None
    return class_factors(predictions, lambda factors: judge.loss(predictions, factors))
