"""A Gaussian process gives like predictions to like rows, and learns what makes rows alike.

It is often the best single model where the signal is smooth, or rows have near neighbours.
"""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import softmax

from ...common.plans.quick_importance import quick_importance
from ...common.plans.targets import target_columns
from .cells import Cells
from .design_matrix import DesignMatrix
from .kernel_metric import KernelMetric
from .learner import Learner, unit_weights
from .matern import Matern
from .softmax import fit_softmax
from .target_scale import TargetScale

MOST_ROWS = 60_000
WHOLE_ROWS = 3000
STEPS = 60
MIXING = 0.0

QUICK = {"steps": 0}
SPACE = {
    "rough": {"choices": [False, True]},
    "ramps": {"choices": [0, 24, 48, 96]},
    "mixing": {"choices": [0.0, 0.003, 0.01, 0.03, 0.1]},
    "unskew": {"choices": [False, True]},
}


@dataclass(eq=False)
class GaussianProcess(Learner):
    """Each fold learns its own metric: one fold's, used in the others, fits their validation rows.

    More than `whole_rows` rows are cut into cells with a process each. `ramps` spline inputs,
    shared among the columns, let the distance stretch some of a column's range. Given `scales` by
    column and `noise`, it learns neither. Classes are learnt as 0/1 columns, and a logistic
    regression makes probabilities of them. The constants were set by trial, not measured singly.
    """

    task: Any
    most_rows: int = MOST_ROWS
    whole_rows: int = WHOLE_ROWS
    steps: int = STEPS
    mixing: float = MIXING
    ramps: int = 48
    rough: bool = True
    unskew: bool = True
    scales: dict[str, float] | None = None
    noise: float | None = None

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task, weights = time.perf_counter(), self.task, unit_weights(sample_weight, len(y))
        self.scale_ = None if task.n_classes else TargetScale(y, self.unskew)
        target = self.scale_.forward(y) if self.scale_ else y
        self.begin_metric(X, quick_importance(X, target, task.n_classes, task.seed)[0])
        rows = np.random.default_rng(task.seed).permutation(np.flatnonzero(weights > 0))
        rows = rows[: self.most_rows]
        inputs, targets = self.design_(X.iloc[rows]), target_columns(target, task.n_classes)[rows]
        self.mean_, self.std_ = targets.mean(axis=0), np.sqrt(targets.var(axis=0).mean()) or 1.0
        targets = ((targets - self.mean_) / self.std_).astype(np.float32)
        if self.scales is None or self.noise is None:
            sample, until = (inputs[:30_000], targets[:30_000]), start + 0.5 * task.seconds
            self.metric_.learn(Matern(self.rough), sample, self.steps, task.seed, until)
        self.points_ = self.metric_(inputs)
        places, ahead = self.solve(targets, self.metric_.noise / weights[rows].clip(1e-6))
        rows = rows[places]
        if self.scale_:
            self.scale_.unbias(y[rows], ahead[:, 0] + self.mean_[0])
        else:
            self.coef_ = fit_softmax(ahead, y[rows], weights[rows], task.n_classes, 0.05)
        return self

    def begin_metric(self, X: pd.DataFrame, gains: pd.Series) -> None:
        """Trees' gains are the prior. A column has one scale, and each of its ramps another."""
        roots = np.sqrt(gains.to_numpy())
        ramps = (self.ramps * roots / roots.sum()).clip(0, 16).astype(int)
        self.design_ = design = DesignMatrix(X, ramps, levels=40)
        scales = 0.5 * np.sqrt(0.75 * gains + 0.25 / len(gains))
        logs = np.log(
            [(self.scales or {}).get(name, scale) + 1e-9 for name, scale in scales.items()]
        )
        source = np.where(design.is_ramp, len(logs) - 1 + design.is_ramp.cumsum(), design.source)
        logs = np.r_[logs, logs[design.source[design.is_ramp]] - 0.7, np.log(self.noise or 0.1)]
        self.metric_ = KernelMetric(logs, source, self.mixing)

    def solve(self, targets: np.ndarray, noises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors also give some rows' predictions from the rows before them, at no cost."""
        self.cells_ = Cells(self.points_, self.whole_rows, self.task.seed)
        self.alphas_, places, ahead = [], [], []
        for rows, own in self.cells_.members(self.points_):
            root = Matern(self.rough).factorise(self.points_[rows], noises[rows])
            innovations = solve_triangular(root, targets[rows], trans="T", check_finite=False)
            alpha = solve_triangular(root, innovations, check_finite=False)
            self.alphas_.append((rows.astype(np.int32), self.std_ * alpha))
            own[: len(rows) // 4] = False
            places.append(rows[own])
            ahead.append((targets[rows] - root.diagonal()[:, None] * innovations)[own])
        return np.concatenate(places), self.std_ * np.concatenate(ahead)

    def sums(self, points: np.ndarray) -> np.ndarray:
        values = np.zeros((len(points), len(self.mean_)))
        cells = zip(self.cells_.shares(points), self.alphas_, strict=True)
        for (rows, share), (known, alpha) in cells:
            values[rows] += share * Matern(self.rough).sums(
                points[rows], self.points_[known], alpha
            )
        return values

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        batches = np.array_split(self.metric_(self.design_(X)), len(X) // 15_000 + 1)
        values = np.vstack(list(map(self.sums, batches)))
        if self.scale_:
            return self.scale_.inverse(values + self.mean_)
        return softmax(values @ self.coef_[:-1] + self.coef_[-1], axis=1)


def build(task: Any) -> GaussianProcess:
    return GaussianProcess(task)
