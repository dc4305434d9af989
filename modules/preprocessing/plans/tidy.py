"""Columns that never vary."""

from typing import Any, Self

import pandas as pd

from ...common.plans.step import Step


class DropConstant(Step):
    """Leaves out numeric columns that have one value throughout. Blanks stay blank."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        numbers = X.select_dtypes("number")
        values = numbers.to_numpy()
        constant = numbers.columns[(values == values[:1]).all(axis=0)]
        self.constant_ = constant if len(constant) < X.shape[1] else constant[1:]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.constant_)
