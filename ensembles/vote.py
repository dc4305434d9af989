"""SPIO-E's two ways of combining members, which are one formula."""

from collections.abc import Sequence

import numpy as np


def combine(predictions: Sequence[np.ndarray], weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """The soft vote of class probabilities, or the average of values.

    Members' columns line up because each predicts all of the task's classes, giving zero to any
    that its training rows lacked.
    """
    return np.average(np.asarray(predictions), axis=0, weights=weights)
