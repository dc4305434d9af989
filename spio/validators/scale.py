"""One scale for every metric, so that no threshold is in a metric's own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spio.harness.metrics import Metric


@dataclass(frozen=True)
class Scale:
    """Skill is the share of a constant's error that is removed: 0 for a constant, 1 at best."""

    metric: Metric
    y: np.ndarray  # of the held-out rows
    train_y: np.ndarray
    n_classes: int
    weights: np.ndarray | None = None

    @cached_property
    def constant(self) -> np.ndarray:
        """The class shares, or the training mean."""
        if self.n_classes:
            return np.bincount(self.train_y, minlength=self.n_classes) / len(self.train_y)
        return np.asarray(self.train_y.mean())

    def loss(self, predictions: np.ndarray) -> float:
        return self.metric.loss(self.y, predictions, self.weights)

    def score(self, predictions: np.ndarray) -> float:
        return self.metric.score(self.y, predictions, self.weights)

    def ends(self) -> tuple[float, float]:
        """The losses of the constant and of the truth."""
        constant = np.broadcast_to(self.constant, (len(self.y), *self.constant.shape)).copy()
        truth = self.y
        if self.n_classes:
            truth = np.zeros_like(constant)
            truth[np.arange(len(self.y)), self.y] = 1.0
        return self.loss(constant), self.loss(truth)

    def skill(self, predictions: np.ndarray) -> float:
        return skill_between(self.loss(predictions), *self.ends())

    def squared_errors(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's, which unlike a ranking metric rewards no faint, lucky slope."""
        truth = np.eye(self.n_classes)[self.y] if self.n_classes else self.y
        return np.asarray(((predictions - truth) ** 2).reshape(len(self.y), -1).sum(axis=1))

    def squared_skill(self, predictions: np.ndarray) -> float:
        errors = (self.squared_errors(values).mean() for values in (predictions, self.constant))
        return skill_between(next(errors), next(errors), 0.0)


def skill_between(value: float, poor: float, ideal: float) -> float:
    """Where `value` lies from `poor` (0) to `ideal` (1), be they losses or scores."""
    skill = (value - poor) / (ideal - poor) if ideal != poor else float(value == ideal)
    return float(skill) if np.isfinite(skill) else 0.0
