"""A root or the logarithm of the target."""

from typing import Self

import numpy as np


class PowerTarget:
    """The target plus `shift`, to the `power`; 0 stands for the logarithm.

    Predictions may pass the training targets by `headroom`, as a share of their range.
    """

    def __init__(self, power: float, shift: float = 0.0, headroom: float = 0.25) -> None:
        self.power, self.shift, self.headroom = power, shift, headroom

    def fit(self, y: np.ndarray) -> Self:
        low, high = self.transform(np.array([y.min(), y.max()]))
        self.range_ = low, high + self.headroom * (high - low)  # a log magnifies a wild guess
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return (y + self.shift) ** self.power if self.power else np.log(y + self.shift)

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        values = values.clip(*self.range_)
        return (values ** (1 / self.power) if self.power else np.exp(values)) - self.shift
