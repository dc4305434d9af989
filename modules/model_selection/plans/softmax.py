"""Multinomial logistic regression."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def fit_softmax(
    inputs: np.ndarray, y: np.ndarray, weights: np.ndarray, start: np.ndarray, penalty: float
) -> np.ndarray:
    """Slopes, a column a class, with the intercepts as the last row; `start` is a first guess."""
    rows, truth = np.arange(len(y)), np.eye(start.shape[1], dtype=np.float32)[y]
    inputs = np.column_stack([inputs, np.ones(len(y), dtype=inputs.dtype)])
    penalties = np.r_[np.full(len(start) - 1, penalty), 0.01][:, None]
    # Solved in coordinates in which the inputs are uncorrelated: a fifth of the steps.
    curvature = 0.3 / start.shape[1] * (inputs.T * weights) @ inputs + np.diag(penalties[:, 0])
    root = np.linalg.cholesky(curvature).T
    back = np.linalg.inv(root)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = back @ flat.reshape(start.shape)
        logs = log_softmax((inputs @ slopes.astype(inputs.dtype)).astype(float), axis=1)
        errors = ((np.exp(logs) - truth) * weights[:, None]).astype(inputs.dtype)
        value = 0.5 * (penalties * slopes**2).sum() - weights @ logs[rows, y]
        return value, (back.T @ (inputs.T @ errors + penalties * slopes)).ravel()

    options = {"maxiter": 40, "ftol": 1e-4}
    found = minimize(loss, (root @ start).ravel(), jac=True, method="L-BFGS-B", options=options)
    return back @ found.x.reshape(start.shape)
