"""What the searches for several targets share, where their rows and columns are the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spio.core.plan import Plan, PlanPath
from spio.harness.folds import Folds
from spio.harness.store import SharedFeatures
from spio.search.scheduler import OWN_FEATURES, Capacity


@dataclass(frozen=True)
class Siblings:
    capacity: Capacity
    folds: Folds
    features: SharedFeatures
    leaders: list[Plan] = field(default_factory=list)  # the stack that the next search tries first

    def follow(self, path: PlanPath) -> None:
        """Pass on as much of a search's best features as is computed already for all."""
        first, *stack = path.plans[:-2]
        if first.shared and (shared := [plan for plan in stack if plan.shared])[1:]:
            self.leaders[:] = [first.followed_by(*shared)]

    def settled(self, seconds: float) -> bool:
        """Whether the features take too long to fit for a search of `seconds` to add its own."""
        slowest = max((each.seconds for each in self.features.features.values()), default=0.0)
        cost = slowest * len(self.folds.core) / self.capacity.jobs
        return bool(self.leaders) and cost > OWN_FEATURES * seconds


def joint_strata(targets: Sequence[np.ndarray]) -> np.ndarray:
    """Rows that are dealt out in this order balance every target, and the rarest class best.

    >>> joint_strata([np.array([0, 0, 1, 1]), np.array([0, 0, 0, 1])]).tolist()
    [0, 0, 1, 2]
    """
    labels = [y for y in targets if y.dtype.kind != "f"]
    labels.sort(key=lambda y: np.unique(y, return_counts=True)[1].min())
    numbers = [y for y in targets if y.dtype.kind == "f"]
    order = np.unique(np.column_stack([*labels, *numbers]), axis=0, return_inverse=True)[1].ravel()
    return order.astype(float) if numbers else order
