"""Ridge regressions on a sparse matrix, for all the inner splits at once."""

from typing import Any

import numpy as np


def ridge(
    matrix: Any, targets: Any, weights: np.ndarray, splits: list, penalty: float, steps: int
) -> np.ndarray:
    """Slopes for centred targets, by split, column of `matrix` and target.

    `targets` are the same for all splits, or a list with those of each one's training rows.
    """
    width = targets[0].shape[-1]
    mass, centred = np.zeros((2, len(weights), len(splits), width), "float32")
    for index, (fit, _) in enumerate(splits):
        own = targets[index] if isinstance(targets, list) else targets[fit]
        mass[fit, index] = weights[fit, None]
        centred[fit, index] = own - weights[fit] @ own / max(weights[fit].sum(), 1e-12)
    mass, centred = mass.reshape(len(weights), -1), centred.reshape(len(weights), -1)
    # Conjugate gradients. Scaling by the diagonal lets rare columns converge with common ones.
    left = matrix.T @ (mass * centred)
    scale = 1 / (matrix.power(2).T @ mass + penalty)
    slopes, direction, size = np.zeros_like(left), np.zeros_like(left), 1.0
    for _ in range(steps):
        scaled = scale * left
        size, before = np.einsum("ij,ij->j", left, scaled) + 1e-20, size
        direction = scaled + size / before * direction
        pushed = matrix.T @ (mass * (matrix @ direction)) + penalty * direction
        step = size / (np.einsum("ij,ij->j", direction, pushed) + 1e-20)
        slopes += step * direction
        left -= step * pushed
    return slopes.reshape(-1, len(splits), width).swapaxes(0, 1).copy()


def out_of_fold(matrix: Any, slopes: np.ndarray, splits: list) -> np.ndarray:
    """Each row's score by the slopes of the split that held it out."""
    scores = np.zeros((matrix.shape[0], slopes.shape[2]))
    for own, (_, held) in zip(slopes, splits, strict=True):
        scores[held] = (matrix @ own)[held]
    return scores
