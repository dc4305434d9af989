"""What the boosting libraries have in common: how many rounds to run, and how fast to learn."""

import time
from typing import Any, Self

import numpy as np
import pandas as pd

from .learner import Learner, as_matrix, unit_weights
from .target_scale import TargetScale


class Boosted(Learner):
    """Early stopping on inner splits, at a quick rate, shows how far there is to go.

    The model proper covers that distance on all the rows, in steps as small as `work` allows, down
    to `learning_rate`. `work` is roughly the seconds of one core for a fit; it is turned into
    rounds by a formula, so that results do not depend on the clock. Given `rounds` and `rate`, the
    model just uses them.
    """

    learning_rate: float
    work: float
    rounds: int | None
    rate: float | None
    most_rounds: int

    def round_seconds(self, rows: int, columns: int) -> float:
        raise NotImplementedError

    def best_rounds(self, data: tuple, splits: list, rate: float, most: int, until: float) -> int:
        raise NotImplementedError

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> int:
        raise NotImplementedError

    def raw_outputs(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y)
        matrix, self.labels_ = as_matrix(X)
        data = (
            matrix,
            self.scale_.forward(y) if self.scale_ else y,
            unit_weights(sample_weight, len(y)),
        )
        rounds, rate = self.rounds, self.rate or self.learning_rate
        if rounds is None:
            rounds, rate = self.schedule(data, start + 0.45 * task.seconds)
        self.learning_seconds_ = time.perf_counter() - start if self.rounds is None else 0.0
        rounds = self.train(data, rate, rounds, start + task.seconds)
        self.learnt_ = {"rounds": rounds, "rate": round(rate, 5)}
        return self

    def schedule(self, data: tuple, until: float) -> tuple[int, float]:
        rows, columns = data[0].shape
        trees = self.task.n_classes if self.task.n_classes > 2 else 1
        most = int(
            np.clip(self.work / trees / self.round_seconds(rows, columns), 15, self.most_rounds)
        )
        quick = float(np.clip(25 / most, max(0.1, self.learning_rate), 0.3))
        share = min(1.0, 50_000 / rows)  # of a large table, a sample is enough to tell
        rng = np.random.default_rng(self.task.seed)
        splits = [
            tuple(
                part[rng.random(len(part)) < share] if len(part) > 1000 else part for part in split
            )
            for split in self.checks(1000)[:4]
        ]
        best = self.best_rounds(data, splits, quick, most, until) if splits else min(most, 30)
        distance = 1.15 * quick * best / np.sqrt(share)
        rate = round(float(np.clip(distance / most, self.learning_rate, max(quick, 0.1))), 5)
        return int(np.clip(distance / rate, 5, most)), rate

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = self.raw_outputs(as_matrix(X)[0])
        return self.scale_.back(values) if self.scale_ else values
