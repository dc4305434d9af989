"""A Gaussian process: rows that are alike in what matters get like predictions.

Often the best single model on a few thousand rows with a smooth signal.
"""

import time
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.special import softmax

from ...common.plans.quick_importance import quick_importance
from ...common.plans.targets import target_columns
from .inputs import Inputs
from .learner import Learner, unit_weights
from .softmax import fit_softmax
from .target_scale import TargetScale

MOST_ROWS = 4000
STEPS = 30

LEARNS = ("scales", "noise")
QUICK = {"scales": {}, "noise": 0.1}


class GaussianProcess(Learner):
    """Each column's weight in the distance, and the noise, maximise the marginal likelihood.

    Classes are learnt as 0/1 columns, and a logistic regression makes probabilities of them.
    """

    def __init__(
        self,
        task: Any,
        most_rows: int = MOST_ROWS,
        rough: bool = False,
        scales: dict[str, float] | None = None,
        noise: float | None = None,
    ) -> None:
        self.task = task
        self.most_rows = most_rows
        self.rough = rough
        self.scales = scales
        self.noise = noise

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y, even=True)
        target = self.scale_.forward(y) if self.scale_ else y
        self.inputs_, weights = Inputs(X, levels=40), unit_weights(sample_weight, len(y))
        rows = np.random.default_rng(task.seed).permutation(np.flatnonzero(weights > 0))
        rows = rows[: self.most_rows]
        points, targets = self.inputs_(X.iloc[rows]), target_columns(target, task.n_classes)[rows]
        self.mean_, spread = targets.mean(axis=0), np.sqrt(targets.var(axis=0).mean()) or 1.0
        targets = ((targets - self.mean_) / spread).astype(np.float32)
        scales, noise = self.scales, self.noise
        if scales is None or noise is None:
            gains = quick_importance(X, target, task.n_classes, task.seed)[0].to_numpy()
            found, noise = self.learn(points, targets, gains, start + 0.5 * task.seconds)
            scales = dict(zip(X.columns, found.round(5).tolist(), strict=True))
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"scales": scales, "noise": noise}
        usual = np.median(list(scales.values()) or [0.3 / np.sqrt(X.shape[1])])
        by_column = np.array([scales.get(name, usual) for name in X.columns], dtype=np.float32)
        self.factors_ = by_column[self.inputs_.source]
        self.points_ = points * self.factors_

        noises = noise / weights[rows].clip(1e-6)
        while (root := self.factorise(noises)) is None:
            noises = 4 * noises + 1e-4
        self.amounts_ = spread * cho_solve((root, False), targets, check_finite=False)
        # The factor also gives each row's prediction from the rows before it, at no cost.
        news = solve_triangular(root, targets, trans="T", check_finite=False)
        later = slice(len(rows) // 4, None)
        ahead = (spread * (targets - root.diagonal()[:, None] * news))[later]
        if self.scale_:
            self.scale_.unbias(y[rows][later], ahead[:, 0] + self.mean_[0])
        else:
            first = np.zeros((ahead.shape[1] + 1, task.n_classes))
            self.slopes_ = fit_softmax(ahead, y[rows][later], weights[rows][later], first, 0.05)
        return self

    def factorise(self, noises: np.ndarray) -> np.ndarray | None:
        matrix = np.zeros((len(noises), len(noises)), dtype=np.float32)
        for at in range(0, len(noises), 128):  # one triangle is enough
            block = self.points_[at : at + 128]
            matrix[at : at + 128, : at + 128] = self.alike(block, self.points_[: at + 128])[0]
        matrix[np.diag_indices(len(noises))] = 1 + noises
        root, failed = lapack.spotrf(matrix.T, overwrite_a=True, clean=False)
        return None if failed else root

    def alike(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernel of each pair, and the distances."""
        distances = (-2 * first) @ second.T
        distances += np.einsum("ij,ij->i", first, first)[:, None]
        distances += np.einsum("ij,ij->i", second, second)
        np.sqrt(distances.clip(1e-8, 300, out=distances), out=distances)
        return self.kernel(distances), distances

    def kernel(self, distances: np.ndarray) -> np.ndarray:
        """Matérn's, of order 3/2, or 1/2 if `rough`."""
        kernel = np.exp(-distances)
        if not self.rough:
            kernel += kernel * distances
        return kernel

    def learn(self, points: Any, targets: Any, gains: Any, until: float) -> tuple[Any, float]:
        """Adam on the logarithms, each step on a fresh sample. Trees' gains are the prior."""
        rng, source = np.random.default_rng(self.task.seed), self.inputs_.source
        prior = np.r_[0.5 * np.log(0.25 * (0.75 * gains + 0.25 / len(gains))), np.log(0.1)]
        logs, momentum, energy = prior.copy(), 0.0, 0.0
        for step in range(1, STEPS + 1):
            rows = rng.permutation(len(points))[:500]
            if len(points) > 1000 and step % 2:  # a neighbourhood, as dense as the whole table
                offsets = (points - points[rows[0]]) * np.exp(logs[source]).astype(np.float32)
                rows = np.argsort(np.einsum("ij,ij->i", offsets, offsets), kind="stable")[:500]
            scaled, noise = points[rows] * np.exp(logs[source]), np.exp(logs[-1])
            kernel, distances = self.alike(scaled, scaled)
            root = cholesky(kernel + noise * np.eye(len(rows)), check_finite=False)
            inverse = lapack.dpotri(root)[0]
            inverse += np.triu(inverse, 1).T
            amounts = inverse @ targets[rows]
            variance = max((amounts * targets[rows]).mean(), 1e-12)
            pull = amounts @ amounts.T / (variance * targets.shape[1]) - inverse
            by_noise = 0.5 * noise * np.trace(pull)
            pull *= kernel / (np.maximum(distances, 1e-3) if self.rough else 1 + distances)
            by_input = (scaled * (pull @ scaled - pull.sum(axis=1)[:, None] * scaled)).sum(axis=0)
            drift = logs[:-1] - prior[:-1]
            slope = np.bincount(source, by_input, len(gains)) - (drift - 0.95 * drift.mean()) * (
                2.0 * len(rows) / len(points)
            )
            slope = np.r_[slope, by_noise]
            momentum, energy = 0.7 * momentum + 0.3 * slope, 0.9 * energy + 0.1 * slope**2
            rate = 0.3 * min(1.0, 2.1 - 2 * step / STEPS)
            logs += rate * momentum / (1 - 0.7**step) / np.sqrt(energy / (1 - 0.9**step) + 0.05)
            logs[-1] = np.clip(logs[-1], np.log(3e-4), np.log(30))
            if time.perf_counter() > until:
                break
        return np.exp(logs[:-1]), round(float(np.exp(logs[-1])), 6)

    def sums(self, points: np.ndarray) -> np.ndarray:
        """Each point's kernel with the known ones, times their amounts.

        Sums are in double precision, since the amounts are large and nearly cancel. The kernel is
        in single, and in blocks that stay in the processor's cache.
        """
        first, second = points.astype(float), self.points_.astype(float)
        first = np.column_stack([-2 * first, (first**2).sum(axis=1), np.ones(len(first))])
        second = np.vstack([second.T, np.ones(len(second)), (second**2).sum(axis=1)])
        amounts = self.amounts_.astype(float)
        total = np.zeros((len(first), amounts.shape[1]))
        for known in range(0, len(amounts), 256):
            block = np.ascontiguousarray(second[:, known : known + 256])
            for at in range(0, len(first), 192):
                distances = (first[at : at + 192] @ block).astype(np.float32)
                np.sqrt(distances.clip(1e-8, 300, out=distances), out=distances)
                kernel = self.kernel(distances).astype(float)
                total[at : at + 192] += kernel @ amounts[known : known + 256]
        return total

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = self.sums(self.inputs_(X) * self.factors_)
        if self.scale_:
            return self.scale_.back(values + self.mean_)
        return softmax(values @ self.slopes_[:-1] + self.slopes_[-1], axis=1)


def build(task: Any) -> GaussianProcess:
    return GaussianProcess(task)
