"""Reads whole numbers as labels too. Helps when they are codes, whose order means nothing."""

from typing import Any

import pandas as pd

from ...common.plans.step import Step, with_columns

COLUMNS: list[str] = []


class CodesAsLabels(Step):
    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        labels = X[COLUMNS].astype("str").mask(X[COLUMNS].isna())  # pandas 2 would write "nan"
        return with_columns(X, {f"{name} as label": labels[name] for name in COLUMNS})


def build(task: Any) -> CodesAsLabels:
    return CodesAsLabels()
