"""Feature selection."""

from typing import Any, Self

import pandas as pd

from .quick_importance import quick_importance
from .step import Step


class KeepStrongest(Step):
    """Keeps the `count` columns that a quick model gains most from."""

    def __init__(self, count: int, task: Any) -> None:
        self.count = count
        self.task = task

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        gains = quick_importance(X, y, self.task.n_classes, self.task.seed)[0]
        self.kept_ = X.columns[X.columns.isin(gains.nlargest(self.count).index)]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.kept_]
