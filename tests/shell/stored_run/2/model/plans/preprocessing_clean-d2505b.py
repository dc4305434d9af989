"""Passes the table on nearly as it is: the models handle blanks and categories themselves."""

from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class Step(TransformerMixin, BaseEstimator):
    """A transformer from frame to frame."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


def with_columns(X: pd.DataFrame, new: dict[str, Any]) -> pd.DataFrame:
    fresh = {name: values for name, values in new.items() if name not in X.columns}
    return pd.concat([X, pd.DataFrame(fresh, index=X.index)], axis=1)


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


def build(task: Any) -> DropConstant:
    return DropConstant()
