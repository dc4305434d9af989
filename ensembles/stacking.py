"""Stacking (Wolpert, 1992): a linear or logistic regression on out-of-fold predictions.

Unlike an average, it can be surer than its members, and mend a bias that they share.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from spio.ensembles.spio_e import combine
from spio.runtime.stacking import Stacker, scores

_PULL = 30.0  # towards the blend, in rows' worth of loss; not tuned
_MOST_CELLS = 60_000


def stack(
    predictions: Sequence[np.ndarray], blend: np.ndarray, y: np.ndarray, row_weights: np.ndarray
) -> tuple[np.ndarray, Stacker]:
    """New weights for the members that `blend` gives any, and what follows their mean."""
    members, classes = np.flatnonzero(blend), predictions[0][0].size
    rows = np.random.default_rng(0).permutation(np.flatnonzero(row_weights > 0))
    rows = rows[: _MOST_CELLS // classes]
    inputs = np.array([scores(predictions[at][rows]) for at in members.tolist()])
    y, share = y[rows], row_weights[rows] / row_weights[rows].mean()
    centre, unit = 0.0, 1.0
    if inputs.ndim == 2:  # in units of the blend's error
        centre, unit = y.mean(), np.std(blend[members] @ inputs - y) or 1.0
        inputs, y = (inputs - centre) / unit, (y - centre) / unit
    start = np.r_[blend[members], np.zeros(classes)]

    def loss(coef: np.ndarray) -> tuple[float, np.ndarray]:
        values = np.tensordot(coef[: len(members)], inputs, 1) + coef[len(members) :]
        if values.ndim == 1:
            losses, slopes = 0.5 * (values - y) ** 2, share * (values - y)
        else:
            logs = log_softmax(values, axis=1)
            losses, slopes = -logs[np.arange(len(y)), y], np.exp(logs)
            slopes[np.arange(len(y)), y] -= 1
            slopes *= share[:, None]
        gradient = np.r_[np.tensordot(inputs, slopes, slopes.ndim), slopes.sum(axis=0)]
        drift = coef - start
        return share @ losses + 0.5 * _PULL * drift @ drift, gradient + _PULL * drift

    bounds = [(0.01, None)] * len(members) + [(None, None)] * classes
    found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 25, "ftol": 1e-6}).x
    weights, scale = np.zeros(len(blend)), float(found[: len(members)].sum())
    weights[members] = found[: len(members)] / scale
    intercepts = found[len(members) :] * unit + centre * (1 - scale)
    return weights, Stacker(scale, intercepts.tolist())


def predict(
    predictions: Sequence[np.ndarray],
    weights: Sequence[float] | np.ndarray,
    stacker: Stacker | None,
) -> np.ndarray:
    """What a model of these members predicts: their blend, unless there is a `stacker`."""
    if stacker is None:
        return combine(predictions, weights)
    return stacker(combine(list(map(scores, predictions)), weights))
