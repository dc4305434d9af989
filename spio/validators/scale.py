"""One scale for every metric, so that no threshold is in a metric's own units."""

from dataclasses import dataclass

import numpy as np

from spio.harness.metrics import Metric


@dataclass(frozen=True)
class Scale:
    """Skill is the share of a constant's error that is removed: 0 for a constant, 1 at best."""

    metric: Metric
    y: np.ndarray  # of the held-out rows
    constant: np.ndarray  # the training mean, or the class shares
    weights: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        metric: Metric,
        n_classes: int,
        train_y: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "Scale":
        if n_classes:
            return cls(metric, y, np.bincount(train_y, minlength=n_classes) / len(train_y), weights)
        return cls(metric, y, np.asarray(train_y.mean()), weights)

    def take(self, rows: np.ndarray) -> "Scale":
        weights = None if self.weights is None else self.weights[rows]
        return Scale(self.metric, self.y[rows], self.constant, weights)

    def loss(self, predictions: np.ndarray) -> float:
        return self.metric.loss(self.y, predictions, self.weights)

    def score(self, predictions: np.ndarray) -> float:
        return self.metric.score(self.y, predictions, self.weights)

    def ends(self) -> tuple[float, float]:
        """The losses of the constant and of the truth."""
        constant = np.broadcast_to(self.constant, (len(self.y), *self.constant.shape)).copy()
        truth = self.y
        if self.constant.ndim:
            truth = np.zeros_like(constant)
            truth[np.arange(len(self.y)), self.y] = 1.0
        return self.loss(constant), self.loss(truth)

    def skill(self, predictions: np.ndarray) -> float:
        return skill_between(self.loss(predictions), *self.ends())

    def squared_errors(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's, which unlike a ranking metric rewards no faint, lucky slope."""
        truth = np.eye(len(self.constant))[self.y] if self.constant.ndim else self.y
        return np.asarray(((predictions - truth) ** 2).reshape(len(self.y), -1).sum(axis=1))

    def squared_skill(self, predictions: np.ndarray) -> float:
        errors = (self.squared_errors(values).mean() for values in (predictions, self.constant))
        return skill_between(next(errors), next(errors), 0.0)


def skill_between(value: float, poor: float, ideal: float) -> float:
    """Where `value` lies from `poor` (0) to `ideal` (1), be they losses or scores."""
    skill = (value - poor) / (ideal - poor) if ideal != poor else float(value == ideal)
    return float(skill) if np.isfinite(skill) else 0.0
