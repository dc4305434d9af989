"""SPIO-E: the model is the soft vote, or the average, of the top k pipelines."""

from collections.abc import Sequence

import numpy as np

_ALIKE = 0.998  # correlation of errors above which a second path adds nothing; not measured


def top_k(errors: np.ndarray, k: int) -> np.ndarray:
    """Equal weights for the best k of ranked paths. `errors` has a row for each path.

    Near-duplicates are passed over while other paths remain.
    """
    with np.errstate(all="ignore"):
        alike = np.atleast_2d(np.corrcoef(errors)) > _ALIKE
    distinct: list[int] = []
    for index in range(len(errors)):
        if not alike[index, distinct].any():
            distinct.append(index)
    chosen = [*distinct, *(i for i in range(len(errors)) if i not in distinct)][:k]
    weights = np.zeros(len(errors))
    weights[chosen] = 1 / len(chosen)
    return weights


def combine(predictions: Sequence[np.ndarray], weights: Sequence[float] | np.ndarray) -> np.ndarray:
    """The soft vote of class probabilities, or the average of values.

    Members' columns line up because each predicts all of the task's classes, giving zero to any
    that its training rows lacked.
    """
    return np.average(np.asarray(predictions), axis=0, weights=weights)
