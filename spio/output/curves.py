"""The numbers behind the diagnostic plots. NumPy alone: importing sklearn takes over a second."""

import numpy as np

_POINTS = 200


def roc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Rows of (false positive rate, true positive rate, threshold), thinned, and the exact area."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = np.append(0.0, np.cumsum((weights * positive)[order])[ends])
    alarms = np.append(0.0, np.cumsum((weights * ~positive)[order])[ends])
    points = np.column_stack([alarms / alarms[-1], hits / hits[-1], [1.0, *scores[order][ends]]])
    travelled = points[:, 0] + points[:, 1]
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, 2, _POINTS)))
    return points[kept], float(np.trapezoid(points[:, 1], points[:, 0]))


def calibration(happened: np.ndarray, stated: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rows of (mean stated probability, observed share, count), in bins of about equal size."""
    count = int(np.clip(len(stated) // 30, 3, 10))
    edges = np.unique(np.quantile(stated, np.linspace(0, 1, count + 1)[1:-1]))
    bins = np.searchsorted(edges, stated, side="left")
    mass = np.bincount(bins, weights)
    filled = mass > 0
    means = [np.bincount(bins, weights * v)[filled] / mass[filled] for v in (stated, happened)]
    return np.column_stack([*means, np.bincount(bins)[filled]])


def confusion(actual: np.ndarray, decided: np.ndarray, classes: int) -> np.ndarray:
    """Counts of rows, by actual class and then by predicted class."""
    return np.bincount(actual * classes + decided, minlength=classes**2).reshape(classes, classes)
