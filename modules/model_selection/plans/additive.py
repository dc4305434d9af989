"""A line, or a gently bent one, for each column. Hard to beat on a small or noisy table."""

import time
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from .inputs import Inputs
from .learner import Learner, unit_weights
from .softmax import fit_softmax
from .target_scale import TargetScale

LEARNS = ("penalty", "spline_scale")
QUICK = {"penalty": 10.0, "spline_scale": 0.0}


class Additive(Learner):
    """Ridge or logistic regression. `spline_scale` is how freely a column's line may leave the straight.

    It and `penalty` are chosen on inner splits, unless they are given.
    """

    def __init__(
        self, task: Any, penalty: float | None = None, spline_scale: float | None = None
    ) -> None:
        self.task = task
        self.penalty = penalty
        self.spline_scale = spline_scale

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, weights = time.perf_counter(), unit_weights(sample_weight, len(y))
        ramps = (
            0 if self.spline_scale == 0 else int(np.clip(min(300, len(X) / 6) / X.shape[1], 3, 16))
        )
        self.inputs_ = Inputs(X, np.full(X.shape[1], ramps), levels=150)
        self.scale_ = None if self.task.n_classes else TargetScale(y, even=True)
        data = self.inputs_(X), self.scale_.forward(y) if self.scale_ else y, weights
        penalty, spline_scale = self.penalty, self.spline_scale
        if penalty is None or spline_scale is None:
            penalty, spline_scale = self.choose(data, start + 0.6 * self.task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"penalty": penalty, "spline_scale": spline_scale}
        self.slopes_ = self.solve(data, penalty, spline_scale)
        if self.scale_:
            self.scale_.unbias(y, data[0] @ self.slopes_[:-1, 0] + self.slopes_[-1, 0])
        return self

    def choose(self, data: tuple, until: float) -> tuple[float, float]:
        """Walks from a middling choice to the best of its neighbours, while that helps."""
        parts = [[[a[rows] for a in data] for rows in split] for split in self.checks(1000)]
        penalties = [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]
        bends = [0.0, 0.4, 1.0] if self.spline_scale is None else [self.spline_scale]

        @cache
        def loss(i: int, j: int) -> float:
            if not (0 <= i < len(penalties) and 0 <= j < len(bends)) or time.perf_counter() > until:
                return np.inf
            fits = [(self.solve(fit, penalties[i], bends[j]), held) for fit, held in parts]
            # A spline_scale must earn its place.
            return sum(self.loss(slopes, *held) for slopes, held in fits) * (1.003 if j else 1)

        i, j = 2, 0
        for di, dj in ((0, 1), (1, 0), (-1, 0), (0, 1)):
            while loss(i, j) > loss(i + di, j + dj):
                i, j = i + di, j + dj
        return penalties[i], bends[j]

    def solve(self, data: Any, penalty: float, spline_scale: float) -> np.ndarray:
        inputs, y, weights = data
        factors = np.where(self.inputs_.is_ramp, spline_scale, 1).astype(np.float32)
        used, count = np.r_[factors > 0, True], max(1, self.task.n_classes)
        inputs, slopes = (inputs * factors)[:, used[:-1]], np.zeros((len(used), count))
        if self.scale_:
            inputs = np.column_stack([inputs, np.ones(len(y))])
            ridge = np.diag(np.r_[np.full(inputs.shape[1] - 1, penalty), 1e-6])
            weighted = inputs.T * weights
            slopes[used, 0] = np.linalg.solve(weighted @ inputs + ridge, weighted @ y)
        else:
            slopes[used] = fit_softmax(inputs, y, weights, slopes[used], penalty)
        return slopes * np.r_[factors, 1][:, None]

    def loss(self, slopes: np.ndarray, inputs: Any, y: Any, weights: Any) -> float:
        scores = inputs @ slopes[:-1] + slopes[-1]
        if self.scale_:
            return float(weights @ (scores[:, 0] - y) ** 2)
        return float(-weights @ log_softmax(scores, axis=1)[np.arange(len(y)), y])

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.inputs_(X) @ self.slopes_[:-1] + self.slopes_[-1]
        return self.scale_.back(scores) if self.scale_ else softmax(scores, axis=1)


def build(task: Any) -> Additive:
    return Additive(task)
