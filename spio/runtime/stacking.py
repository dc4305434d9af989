"""The second level of a stacked model: a linear model of what the members predict."""

from dataclasses import dataclass

import numpy as np

_FLOOR = 1e-4  # so that no member can rule a class out


@dataclass(frozen=True)
class Stacker:
    """Its coefficient for a member is `scale` times the member's weight."""

    scale: float
    intercepts: list[float]  # one, or one for each class

    def __call__(self, mean_score: np.ndarray) -> np.ndarray:
        """Predictions, from the weighted mean of the members' `scores`."""
        values = self.scale * mean_score + np.asarray(self.intercepts)
        if values.ndim == 1:
            return values
        odds = np.exp(values - values.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def scores(predictions: np.ndarray) -> np.ndarray:
    """Values as they are; probabilities as their logarithms."""
    return np.log(predictions + _FLOOR) if predictions.ndim == 2 else predictions
