"""SPIO-S: the model is one whole pipeline."""

import numpy as np


def select(count: int, rank: int = 1) -> np.ndarray:
    """Weights for `count` paths that are ranked best first.

    >>> select(3).tolist(), select(2, rank=5).tolist()
    ([1.0, 0.0, 0.0], [0.0, 1.0])
    """
    return (np.arange(1, count + 1) == min(rank, count)).astype(float)
