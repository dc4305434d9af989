"""Scores with the decision threshold tuned, for the metrics that have one."""

import numpy as np

from spio.ensembles.threshold import class_factors
from spio.harness.judge import Judge


def decision(judge: Judge, predictions: np.ndarray) -> tuple[float, ...] | None:
    if not judge.metric.needs_labels:
        return None
    return class_factors(predictions, lambda factors: judge.loss(predictions, factors))
