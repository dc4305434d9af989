"""Where to cut probabilities into classes, for metrics that score decisions."""

from collections.abc import Callable

import numpy as np

Factors = tuple[float, ...]


def class_factors(proba: np.ndarray, loss: Callable[[Factors], float]) -> Factors:
    """What to multiply the probabilities by before taking the largest.

    Two classes get a threshold t, as factors (t, 1 - t). More get one number, the power of their
    frequencies to divide by, since a factor each would fit the noise of the rare ones.
    """
    if proba.shape[1] == 2:
        spaced = np.quantile(proba[:, 1], np.linspace(0.005, 0.995, 40))
        cuts = np.unique(np.r_[np.arange(2, 49) / 50, spaced.clip(1e-6, 1 - 1e-6)])
        options, plain = np.column_stack([cuts, 1 - cuts]), int(np.abs(cuts - 0.5).argmin())
    else:
        options, plain = (
            np.maximum(proba.mean(axis=0), 1e-6) ** -np.linspace(0, 1.2, 13)[:, None],
            0,
        )
    losses = np.array([loss(tuple(option)) for option in options])
    # The middle of a broad dip is a safer cut than the bottom of a narrow one.
    window = np.hanning(9 if proba.shape[1] == 2 else 5)[1:-1]
    padded = np.pad(losses, len(window) // 2, mode="edge")
    best = int(np.convolve(padded, window, mode="valid").argmin())
    return tuple(options[best if losses[best] < losses[plain] else plain].tolist())
