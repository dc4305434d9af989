"""What the boosting libraries have in common: how many rounds to run, and how fast to learn."""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from .learner import Learner, as_matrix, unit_weights
from .target_scale import TargetScale


class Boosted(Learner):
    """Early stopping on inner splits shows the `rounds_times_rate` to go: rounds times learning rate.

    The model covers it on all the rows, in steps as small as `fit_seconds` allows, down to
    `learning_rate`. `fit_seconds` is roughly the seconds of one core for a fit; a formula turns it into
    rounds, so that results do not depend on the clock.
    """

    learning_rate: float
    fit_seconds: float
    most_rounds: int
    rounds_times_rate: float | None

    def round_seconds(self, rows: int, columns: int) -> float:
        raise NotImplementedError

    def losses(self, data: tuple, split: tuple, rate: float) -> Iterator[float]:
        """The held rows' loss after every four rounds."""
        raise NotImplementedError

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> None:
        raise NotImplementedError

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """The trees' sums: a column for each of three or more classes, and otherwise one."""
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y)
        matrix, self.labels_ = as_matrix(X)
        target = self.scale_.forward(y) if self.scale_ else y
        data = matrix, target, unit_weights(sample_weight, len(y))
        seconds = self.round_seconds(*X.shape) * (task.n_classes if task.n_classes > 2 else 1)
        most = int(np.clip(self.fit_seconds / seconds, 15, self.most_rounds))
        rounds_times_rate = self.rounds_times_rate
        if rounds_times_rate is None:
            rounds_times_rate = self.find_distance(data, most, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"rounds_times_rate": rounds_times_rate}
        fastest = np.clip(25 / most, max(0.1, self.learning_rate), 0.3)
        rate = float(
            np.clip(rounds_times_rate / most, self.learning_rate, max(fastest, self.learning_rate))
        )
        self.train(
            data, rate, int(np.clip(rounds_times_rate / rate, 5, most)), start + task.seconds
        )
        return self

    def find_distance(self, data: tuple, most: int, until: float) -> float:
        rate, share = 0.1 if most >= 150 else 0.2, min(1.0, 30_000 / len(data[0]))
        rng = np.random.default_rng(self.task.seed)
        splits = [  # of a large table, a sample is enough to tell
            [part[rng.random(len(part)) < share] if len(part) > 1000 else part for part in split]
            for split in self.checks(1000)[:4]
        ]
        curve: list[float] = []
        runs = [self.losses(data, (fit, held), rate) for fit, held in splits]
        for losses in zip(*runs, strict=False):
            curve.append(sum(losses))
            best = int(np.argmin(curve)) + 1
            if len(curve) > 1.2 * best + 3 or len(curve) >= 32 or time.perf_counter() > until:
                break
        if not curve:
            return 3.0
        # Where the loss is still falling, how fast it fell of late tells how far it will go on.
        falling = 1 - min(curve) / max(curve[3 * (len(curve) - 1) // 4], 1e-300)
        trust = 40 if self.task.n_classes else 90  # a log loss punishes going too far
        further = np.clip(1.3 + trust * falling, 1.3, 10) if best > 0.85 * len(curve) else 1.15
        return round(float(4 * best * rate * further / np.sqrt(share)), 2)

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.scores(as_matrix(X)[0])
        if self.scale_:
            return self.scale_.back(scores)
        return softmax(scores, axis=1) if self.task.n_classes > 2 else expit(scores)
