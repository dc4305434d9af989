"""The target's straight line through time. Helps when it goes on rising or falling.

Trees cannot predict beyond the values that they have seen, so the model learns only what the line
leaves, and the line is added to its predictions.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step
from .moments import moments

TIME = ""
TARGET_OFFSET = "trend of the target"


class Trend(Step):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        times, y = moments(X[TIME]), np.asarray(y)
        known = np.isfinite(times)
        self.centre_ = times[known].mean()
        times, y = times[known] - self.centre_, y[known]
        self.slope_ = times @ (y - y.mean()) / (times @ times or 1.0)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        line = self.slope_ * (moments(X[TIME]) - self.centre_)
        return X.assign(**{TARGET_OFFSET: np.nan_to_num(line)})


def build(task: Any) -> Trend:
    return Trend()
