"""What the boosting libraries have in common: how many rounds to run, and how fast to learn."""

import time
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from .learner import Learner, as_matrix, unit_weights
from .target_scale import TargetScale

LEARNS = ("rounds_times_rate",)
QUICK = {"rounds_times_rate": 1.0, "learning_rate": 0.1}
RAW_SCORES = "raw_scores"  # no other method predicts with `booster_`, so it may be sped up
FEW_ROWS = True  # a few new rows may come as one block of numbers, with no names


class Boosted(Learner):
    """Early stopping on inner splits finds how far to boost, as rounds times learning rate.

    `booster_` then goes that far on all the rows, at as low a rate as `fit_seconds` of one core
    allow, down to `learning_rate`. A formula turns seconds into rounds, so that results do not
    depend on the clock. The constants were set by trial, and none was measured alone.
    """

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y)
        matrix, self.categorical_ = as_matrix(X)
        self.signs_ = [getattr(task, "monotone", {}).get(name, 0) for name in X.columns]
        target = self.scale_.forward(y) if self.scale_ else y
        data = matrix, target, unit_weights(sample_weight, len(y))
        seconds = self.round_seconds(*X.shape) * (task.n_classes if task.n_classes > 2 else 1)
        most = int(np.clip(self.fit_seconds / seconds, 15, self.most_rounds))
        product = self.rounds_times_rate
        if product is None:
            product = self.early_stopping(data, most, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"rounds_times_rate": product}
        fastest = np.clip(25 / most, max(0.1, self.learning_rate), 0.3)
        rate = float(np.clip(product / most, self.learning_rate, max(fastest, self.learning_rate)))
        rounds = int(np.clip(product / rate, 5, most))
        self.booster_ = self.train(data, rate, rounds, start + task.seconds)
        return self

    def early_stopping(self, data: tuple, most: int, until: float) -> float:
        """`losses` gives a split's validation loss after every four rounds."""
        rate, share = 0.1 if most >= 150 else 0.2, min(1.0, 30_000 / len(data[0]))
        rng = np.random.default_rng(self.task.seed)
        splits = [  # of a large table, a sample is enough to tell
            [part[rng.random(len(part)) < share] if len(part) > 1000 else part for part in split]
            for split in self.inner_splits(1000)[:4]
        ]
        curve: list[float] = []
        for losses in zip(*(self.losses(data, split, rate) for split in splits), strict=False):
            curve.append(sum(losses))
            best = int(np.argmin(curve)) + 1
            if len(curve) > 1.2 * best + 3 or len(curve) >= 32 or time.perf_counter() > until:
                break
        if not curve:
            return 3.0
        # Where the loss is still falling, how fast it fell of late tells how far it will go on.
        falling = 1 - min(curve) / max(curve[3 * (len(curve) - 1) // 4], 1e-300)
        slope = 40 if self.task.n_classes else 90  # a log loss punishes going too far
        further = np.clip(1.3 + slope * falling, 1.3, 10) if best > 0.85 * len(curve) else 1.15
        return round(float(4 * best * rate * further / np.sqrt(share)), 2)

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.raw_scores(as_matrix(X)[0])
        if self.scale_:
            return self.scale_.inverse(scores)
        return softmax(scores, axis=1) if self.task.n_classes > 2 else expit(scores)
