"""Picks the rows that probes run on."""

import numpy as np

_CLASS_ROWS = 6  # enough for five stratified inner folds


def sample(y: np.ndarray, size: int, seed: int, classes: int | None = None) -> np.ndarray:
    """About `size` positions, in order, with a few of each of the `classes` commonest classes."""
    order = np.random.default_rng(seed).permutation(len(y))
    if y.dtype.kind == "f" or len(y) <= size:
        return np.sort(order[:size])
    counts = np.bincount(y)
    commonest = np.argsort(-counts, kind="stable")[: min(classes or size, size // _CLASS_ROWS)]
    order = order[np.isin(y[order], commonest)]
    assured = np.concatenate([order[y[order] == label][:_CLASS_ROWS] for label in commonest])
    others = order[:size][~np.isin(order[:size], assured)]
    return np.sort(np.concatenate([assured, others[: size - len(assured)]]))
