"""A Gaussian process gives like predictions to like rows, and learns from few of them.

It is often the best single model on a few thousand rows with a smooth signal.
"""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.special import softmax

from ...common.plans.quick_importance import quick_importance
from ...common.plans.targets import target_columns
from .design_matrix import DesignMatrix
from .learner import Learner, unit_weights
from .softmax import fit_softmax
from .target_scale import TargetScale

MOST_ROWS = 4000
STEPS = 30
STEP_ROWS = 500

QUICK = {"scales": {}, "noise": 0.1}
VARIANTS = [("rough", {"rough": True}, "a rougher kernel follows steps and near twins better")]


@dataclass(eq=False)
class GaussianProcess(Learner):
    """Each column's weight in the distance, and the noise, maximise the marginal likelihood.

    Each fold learns them afresh: one fold's weights, used in the others, fit their validation rows.
    Classes are learnt as 0/1 columns, and a logistic regression makes probabilities of them.
    Blended with LightGBM, it removed about 5% of the error on six tables. The constants were set
    by trial, and none was measured alone.
    """

    task: Any
    most_rows: int = MOST_ROWS
    rough: bool = False
    scales: dict[str, float] | None = None
    noise: float | None = None

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y, unskew=True)
        target = self.scale_.forward(y) if self.scale_ else y
        self.design_, weights = DesignMatrix(X, levels=40), unit_weights(sample_weight, len(y))
        rows = np.random.default_rng(task.seed).permutation(np.flatnonzero(weights > 0))
        rows = rows[: self.most_rows]
        points, targets = self.design_(X.iloc[rows]), target_columns(target, task.n_classes)[rows]
        self.mean_, std = targets.mean(axis=0), np.sqrt(targets.var(axis=0).mean()) or 1.0
        targets = ((targets - self.mean_) / std).astype(np.float32)
        scales, noise = self.scales, self.noise
        if scales is None or noise is None:
            gains = quick_importance(X, target, task.n_classes, task.seed)[0].to_numpy()
            found, noise = self.learn(points, targets, gains, start + 0.5 * task.seconds)
            scales = dict(zip(X.columns, found.round(5).tolist(), strict=True))
        usual = np.median(list(scales.values()) or [0.3 / np.sqrt(X.shape[1])])
        by_column = np.array([scales.get(name, usual) for name in X.columns], dtype=np.float32)
        self.factors_ = by_column[self.design_.source]
        self.points_ = points * self.factors_

        noises = noise / weights[rows].clip(1e-6)
        while (root := self.factorise(noises)) is None:
            noises = 4 * noises + 1e-4
        self.alpha_ = std * cho_solve((root, False), targets, check_finite=False)
        # The factor also gives each row's prediction from the rows before it, at no cost.
        innovations = solve_triangular(root, targets, trans="T", check_finite=False)
        later = slice(len(rows) // 4, None)
        ahead = (std * (targets - root.diagonal()[:, None] * innovations))[later]
        if self.scale_:
            self.scale_.unbias(y[rows[later]], ahead[:, 0] + self.mean_[0])
        else:
            rows = rows[later]
            self.coef_ = fit_softmax(ahead, y[rows], weights[rows], task.n_classes, 0.05)
        return self

    def factorise(self, noises: np.ndarray) -> np.ndarray | None:
        matrix = np.zeros((len(noises), len(noises)), dtype=np.float32)
        for at in range(0, len(noises), 128):  # one triangle is enough
            block = self.points_[at : at + 128]
            matrix[at : at + 128, : at + 128] = self.covariance(block, self.points_[: at + 128])[0]
        matrix[np.diag_indices(len(noises))] = 1 + noises
        root, failed = lapack.spotrf(matrix.T, overwrite_a=True, clean=False)
        return None if failed else root

    def covariance(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
        rng, source = np.random.default_rng(self.task.seed), self.design_.source
        prior = np.r_[0.5 * np.log(0.25 * (0.75 * gains + 0.25 / len(gains))), np.log(0.1)]
        logs, momentum, second_moment = prior.copy(), 0.0, 0.0
        for step in range(1, STEPS + 1):
            rows = rng.permutation(len(points))[:STEP_ROWS]
            scales, noise = np.exp(logs[source]).astype(np.float32), np.exp(logs[-1])
            if len(points) > 1000 and step % 2:  # a neighbourhood, as dense as the whole table
                offsets = (points - points[rows[0]]) * scales
                squares = np.einsum("ij,ij->i", offsets, offsets)
                rows = np.argsort(squares, kind="stable")[:STEP_ROWS]
            scaled = points[rows] * scales
            kernel, distances = self.covariance(scaled, scaled)
            matrix = kernel + np.diag(np.full(len(rows), noise, np.float32))
            root, failed = lapack.spotrf(matrix.T, overwrite_a=True)
            if failed:  # too little noise for single precision
                logs[-1] += 1
                continue
            inverse = lapack.spotri(root, overwrite_c=True)[0].T
            inverse += np.tril(inverse, -1).T
            alpha = inverse @ targets[rows]
            variance = max((alpha * targets[rows]).mean(), 1e-12)
            by_pair = np.dot(alpha, alpha.T / (variance * targets.shape[1])) - inverse
            by_noise = 0.5 * noise * np.trace(by_pair)
            by_pair *= kernel / (np.maximum(distances, 1e-3) if self.rough else 1 + distances)
            by_point = by_pair @ scaled - by_pair.sum(axis=1)[:, None] * scaled
            by_input = (scaled * by_point).sum(axis=0)
            drift = logs[:-1] - prior[:-1]
            by_prior = (drift - 0.95 * drift.mean()) * (2.0 * len(rows) / len(points))
            gradient = np.r_[np.bincount(source, by_input, len(gains)) - by_prior, by_noise]
            momentum = 0.7 * momentum + 0.3 * gradient
            second_moment = 0.9 * second_moment + 0.1 * gradient**2
            rate = 0.3 * min(1.0, 2.1 - 2 * step / STEPS)
            size = np.sqrt(second_moment / (1 - 0.9**step) + 0.05)
            logs += rate * momentum / (1 - 0.7**step) / size
            logs[-1] = np.clip(logs[-1], np.log(3e-4), np.log(30))
            if time.perf_counter() > until:
                break
        return np.exp(logs[:-1]), round(float(np.exp(logs[-1])), 6)

    def sums(self, points: np.ndarray) -> np.ndarray:
        """Each point's kernel with the known ones, times their dual coefficients `alpha_`.

        Sums are in double precision, since these are large and nearly cancel. The kernel is
        in single, and in blocks that stay in the processor's cache.
        """
        first, second = points.astype(float), self.points_.astype(float)
        first = np.column_stack([-2 * first, (first**2).sum(axis=1), np.ones(len(first))])
        second = np.vstack([second.T, np.ones(len(second)), (second**2).sum(axis=1)])
        alpha = self.alpha_.astype(float)
        total = np.zeros((len(first), alpha.shape[1]))
        for known in range(0, len(alpha), 256):
            block = np.ascontiguousarray(second[:, known : known + 256])
            for at in range(0, len(first), 192):
                distances = (first[at : at + 192] @ block).astype(np.float32)
                np.sqrt(distances.clip(1e-8, 300, out=distances), out=distances)
                kernel = self.kernel(distances).astype(float)
                total[at : at + 192] += kernel @ alpha[known : known + 256]
        return total

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = self.sums(self.design_(X) * self.factors_)
        if self.scale_:
            return self.scale_.inverse(values + self.mean_)
        return softmax(values @ self.coef_[:-1] + self.coef_[-1], axis=1)


def build(task: Any) -> GaussianProcess:
    return GaussianProcess(task)
