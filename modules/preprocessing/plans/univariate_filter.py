"""Thins a very wide table to the quantities that say most about the target by themselves."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step
from ...common.plans.targets import target_columns

COUNT = 150


class UnivariateFilter(Step):
    """Ranks by correlation, of the value or of its distance from the mean. Other kinds all stay."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        numbers, every = X.select_dtypes("number"), len(X) // 10_000 + 1
        targets = standardised(target_columns(y, self.n_classes)[::every])
        values = standardised(numbers.iloc[::every].to_numpy(float))
        strengths = [np.abs(v.T @ targets).max(axis=1) for v in (values, standardised(abs(values)))]
        order = np.argsort(-np.maximum(*strengths), kind="stable")
        self.weak_ = numbers.columns[order[COUNT:]]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.weak_)


def standardised(values: np.ndarray) -> np.ndarray:
    known = np.isfinite(values)
    values = np.where(known, values, 0.0)
    values = (values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    return values / (values.std(axis=0) + 1e-300)


def build(task: Any) -> UnivariateFilter:
    return UnivariateFilter(task.n_classes)
