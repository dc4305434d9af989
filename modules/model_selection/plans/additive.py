"""A sum of one curve for each column cannot chase noise as trees can.

It is hard to beat on a small or noisy table.
"""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from .design_matrix import DesignMatrix
from .learner import Learner, unit_weights
from .softmax import fit_softmax
from .target_scale import TargetScale

LEARNS = ("penalty", "spline_scale")
QUICK = {"penalty": 10.0, "spline_scale": 0.0}


@dataclass(eq=False)
class Additive(Learner):
    """Ridge or logistic regression, on linear splines whose inputs are scaled by `spline_scale`.

    It and `penalty` are chosen on inner splits, unless they are given. The grid and the number of
    knots were set by trial, and none was measured alone.
    """

    task: Any
    penalty: float | None = None
    spline_scale: float | None = None

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, weights = time.perf_counter(), unit_weights(sample_weight, len(y))
        most = int(np.clip(min(300, len(X) / 6) / X.shape[1], 3, 16))
        ramps = 0 if self.spline_scale == 0 else most
        self.design_ = DesignMatrix(X, np.full(X.shape[1], ramps), levels=150)
        self.scale_ = None if self.task.n_classes else TargetScale(y, unskew=True)
        data = self.design_(X), self.scale_.forward(y) if self.scale_ else y, weights
        penalty, spline_scale = self.penalty, self.spline_scale
        if penalty is None or spline_scale is None:
            penalty, spline_scale = self.choose(data, start + 0.6 * self.task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"penalty": penalty, "spline_scale": spline_scale}
        self.coef_ = self.solve(data, penalty, spline_scale)
        if self.scale_:
            self.scale_.unbias(y, data[0] @ self.coef_[:-1, 0] + self.coef_[-1, 0])
        return self

    def choose(self, data: tuple, until: float) -> tuple[float, float]:
        """Walks from a middling choice to the best of its neighbours, while that helps."""
        parts = [[[a[rows] for a in data] for rows in split] for split in self.inner_splits(1000)]
        penalties = [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]
        scales = [0.0, 0.4, 1.0] if self.spline_scale is None else [self.spline_scale]

        @cache
        def loss(i: int, j: int) -> float:
            if (
                not (0 <= i < len(penalties) and 0 <= j < len(scales))
                or time.perf_counter() > until
            ):
                return np.inf
            fits = [(self.solve(fit, penalties[i], scales[j]), held) for fit, held in parts]
            # Splines must beat straight lines by a margin.
            return sum(self.loss(coef, *held) for coef, held in fits) * (1.003 if j else 1)

        i, j = 2, 0
        for di, dj in ((0, 1), (1, 0), (-1, 0), (0, 1)):
            while loss(i, j) > loss(i + di, j + dj):
                i, j = i + di, j + dj
        return penalties[i], scales[j]

    def solve(self, data: Any, penalty: float, spline_scale: float) -> np.ndarray:
        inputs, y, weights = data
        factors = np.where(self.design_.is_ramp, spline_scale, 1).astype(np.float32)
        used, count = np.r_[factors > 0, True], max(1, self.task.n_classes)
        inputs, coef = (inputs * factors)[:, used[:-1]], np.zeros((len(used), count))
        if self.scale_:
            inputs = np.column_stack([inputs, np.ones(len(y))])
            ridge = np.diag(np.r_[np.full(inputs.shape[1] - 1, penalty), 1e-6])
            weighted = inputs.T * weights
            coef[used, 0] = np.linalg.solve(weighted @ inputs + ridge, weighted @ y)
        else:
            coef[used] = fit_softmax(inputs, y, weights, count, penalty)
        return coef * np.r_[factors, 1][:, None]

    def loss(self, coef: np.ndarray, inputs: Any, y: Any, weights: Any) -> float:
        scores = inputs @ coef[:-1] + coef[-1]
        if self.scale_:
            return float(weights @ (scores[:, 0] - y) ** 2)
        return float(-weights @ log_softmax(scores, axis=1)[np.arange(len(y)), y])

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.design_(X) @ self.coef_[:-1] + self.coef_[-1]
        return self.scale_.inverse(scores) if self.scale_ else softmax(scores, axis=1)


def build(task: Any) -> Additive:
    return Additive(task)
