"""Linear discriminant analysis needs only each class's mean, so hundreds of classes cost little."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from .design_matrix import DesignMatrix
from .learner import Learner, unit_weights


@dataclass(eq=False)
class Discriminant(Learner):
    """scikit-learn's takes no row weights, and is too sure of itself where inputs are not normal.

    So the scores are scaled by a temperature, which an inner split chooses.
    """

    task: Any
    shrinkage: float = 0.002

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.design_ = DesignMatrix(X, levels=30)
        data = self.design_(X), y, unit_weights(sample_weight, len(y))
        self.temperature_ = 1.0
        for fit, held in self.task.splits[:1]:
            self.solve(*(values[fit] for values in data))
            self.temperature_ = self.best_temperature(*(values[held[:1500]] for values in data))
        self.solve(*data)
        return self

    def solve(self, inputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        totals = np.bincount(y, weights, self.task.n_classes) + 0.05
        means = np.zeros((len(totals), inputs.shape[1]))
        np.add.at(means, y, inputs * weights[:, None])
        means /= totals[:, None]
        within = inputs - means[y]
        covariance = (within.T * weights) @ within / totals.sum()
        self.coef_ = np.linalg.solve(covariance + self.shrinkage * np.eye(len(covariance)), means.T)
        self.intercept_, self.log_prior_ = -0.5 * (means.T * self.coef_).sum(axis=0), np.log(totals)

    def best_temperature(self, inputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        scores = inputs @ self.coef_ + self.intercept_

        def loss(log: float) -> float:
            logs = log_softmax(scores / np.exp(log) + self.log_prior_, axis=1)
            return -weights @ logs[np.arange(len(y)), y]

        return np.exp(minimize_scalar(loss, bounds=(-0.5, 4), options={"xatol": 0.02}).x)

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.design_(X) @ self.coef_ + self.intercept_
        return softmax(scores / self.temperature_ + self.log_prior_, axis=1)


def build(task: Any) -> Discriminant:
    return Discriminant(task)
