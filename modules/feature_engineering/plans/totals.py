"""Sums across columns. Helps when they are shares of one total."""

from typing import Any

import pandas as pd

from ...common.plans.step import Step, with_columns

AMOUNTS: list[str] = []


class RowTotals(Step):
    """For amounts that are mostly zero: their sum, and how many of them are not."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        amounts = X[self.columns]
        new = {"total amount": amounts.sum(axis=1), "amounts above 0": (amounts > 0).sum(axis=1)}
        return with_columns(X, new)


def build(task: Any) -> RowTotals:
    return RowTotals(AMOUNTS)
