"""What pairs of labels say about the target. Helps when each has too many values to split on."""

from typing import Any

import numpy as np

from .effects import TargetEffects
from .levels import shrunk_means

PAIRS: list[list[str]] = []  # and single labels, if no earlier plan has summarised them


class PairMeans(TargetEffects):
    """The target's mean for each pair of values, and the share of the rows behind it."""

    def names(self, count: int) -> list[str]:
        return [*super().names(count)[:count], "share"]

    def tables(self, keys: list, covariates: list, targets: Any, weights: Any) -> list[np.ndarray]:
        total = max(weights.sum(), 1e-12)
        centred, tables = targets - weights @ targets / total, []
        for codes, levels in zip(keys, self.levels_.levels, strict=True):
            means = shrunk_means(codes, centred, weights, len(levels) + 1)
            tables.append(np.column_stack([means, np.bincount(codes, weights, len(means)) / total]))
        return tables


def build(task: Any) -> PairMeans:
    return PairMeans(PAIRS, [], task)
