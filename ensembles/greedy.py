"""Forward selection of members, with replacement, after Caruana et al. (2004)."""

from collections.abc import Callable

import numpy as np

# These bound the time to choose and to predict. They were not tuned for accuracy.
MOST_MEMBERS = 7
_STEPS = 16
_SMALLEST_WEIGHT = 0.04
_MOST_ROWS = 20_000


def greedy(
    terms: np.ndarray,
    row_loss: Callable[[np.ndarray], np.ndarray],
    row_weights: np.ndarray,
    seed: int = 0,
) -> np.ndarray:
    """Weights for paths. `row_loss` of a weighted mean of the rows of `terms` is that blend's loss.

    On few rows one selection fits their noise, so it is repeated on resamples and averaged.
    """
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(row_weights > 0))[:_MOST_ROWS]
    if not len(rows):
        return np.eye(len(terms))[0]
    terms, row_weights = terms[:, rows], row_weights[rows]
    bags = int(np.clip(16_000 // len(rows), 1, 12))
    draws = [
        row_weights * (rng.exponential(size=len(rows)) if bags > 1 else 1) for _ in range(bags)
    ]
    weights = np.mean([_select(terms, row_loss, draw) for draw in draws], axis=0)
    kept = np.argsort(-weights, kind="stable")[:MOST_MEMBERS]
    kept = kept[weights[kept] >= min(_SMALLEST_WEIGHT, weights.max())]
    if len(kept) < np.count_nonzero(weights):  # let the kept ones take over from their likes
        weights = np.zeros(len(terms))
        weights[kept] = np.mean([_select(terms[kept], row_loss, draw) for draw in draws], axis=0)
    return weights / weights.sum()


def _select(
    terms: np.ndarray, row_loss: Callable[[np.ndarray], np.ndarray], row_weights: np.ndarray
) -> np.ndarray:
    counts, total = np.zeros(len(terms)), np.zeros(terms.shape[1])
    best, lowest = np.eye(len(terms))[0], np.inf
    for step in range(1, _STEPS + 1):
        losses = np.einsum("pr,r->p", row_loss((total + terms) / step), row_weights)
        pick = int(np.nan_to_num(losses, nan=np.inf).argmin())
        counts[pick] += 1
        total += terms[pick]
        if losses[pick] < lowest * (1 - 1e-9):
            best, lowest = counts / step, losses[pick]
    return best
