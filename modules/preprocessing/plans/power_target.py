"""Learns a root or the logarithm of the target. Helps when errors grow with the target."""

from typing import Any, Self

import numpy as np

from .tidy import DropConstant

POWER = 0.5
SHIFT = 0.0
HEADROOM = 0.25  # above the training targets, as a share of their range


class PowerTarget:
    """The target plus SHIFT, to the power POWER; 0 stands for the logarithm."""

    def fit(self, y: np.ndarray) -> Self:
        low, high = self.transform(np.array([y.min(), y.max()]))
        self.range_ = low, high + HEADROOM * (high - low)  # undoing a log magnifies a wild guess
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return (y + SHIFT) ** POWER if POWER else np.log(y + SHIFT)

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        values = values.clip(*self.range_)
        return (values ** (1 / POWER) if POWER else np.exp(values)) - SHIFT


def build(task: Any) -> DropConstant:
    return DropConstant()


def build_target(task: Any) -> PowerTarget:
    return PowerTarget()
