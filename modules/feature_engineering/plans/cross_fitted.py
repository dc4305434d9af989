"""The base of steps that learn from the target."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step
from ...common.plans.targets import target_columns


class CrossFitted(Step):
    """`fit_transform` gives a training row only what was learnt from other rows."""

    def __init__(self, task: Any) -> None:
        self.task = task

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def targets(self, y: Any) -> np.ndarray:
        """In a run of several targets, all of them."""
        several = getattr(self.task, "targets", None)
        return self.own_targets(y) if several is None else several

    def own_targets(self, y: Any) -> np.ndarray:
        return target_columns(y, self.task.n_classes)[:, :8]

    def weights(self, rows: int) -> np.ndarray:
        weights = np.ones(rows) if self.task.weights is None else self.task.weights
        return weights / weights.mean()

    def splits(self) -> list[tuple[Any, Any]]:
        """The inner splits, and last all the rows, which serve for new ones."""
        return [*self.task.splits, (slice(None), slice(0))]


def numbered(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `values`, by name."""
    several = values.shape[1] > 1
    return {f"{name} {n}" if several else name: column for n, column in enumerate(values.T)}
