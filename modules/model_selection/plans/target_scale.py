"""The scale on which a model learns a quantity."""

import numpy as np


class TargetScale:
    """Standard units. With `unskew`, a long tail is first drawn in by a root or the logarithm."""

    def __init__(self, y: np.ndarray, unskew: bool = False) -> None:
        self.power, self.factor = 1.0, 1.0
        # The cut-offs were not measured.
        if unskew and y.min() >= 0 and skew(y) > 0.7:
            logs = y.min() > 0.01 * np.median(y) and abs(skew(np.log(y))) < abs(skew(np.sqrt(y)))
            self.power = 0.0 if logs else 0.5
        scaled = y**self.power if self.power else np.log(y)
        self.mean, self.std = scaled.mean(), scaled.std() or 1.0
        margin = 0.25 * np.ptp(scaled)
        self.range = scaled.min() - (0 if self.power == 0.5 else margin), scaled.max() + margin

    def forward(self, y: np.ndarray) -> np.ndarray:
        return ((y**self.power if self.power else np.log(y)) - self.mean) / self.std

    def inverse(self, values: np.ndarray) -> np.ndarray:
        scaled = (values.astype(float) * self.std + self.mean).clip(*self.range)
        return self.factor * (scaled ** (1 / self.power) if self.power else np.exp(scaled))

    def unbias(self, y: np.ndarray, values: np.ndarray) -> None:
        """A mean of roots, squared, falls short of the mean. This makes up the difference."""
        if self.power != 1 and len(y):
            self.factor = y.mean() / max(self.inverse(values).mean(), 1e-300)


def skew(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1.0)) ** 3))
