"""Passes the table on as it is: the models handle blanks and categories themselves.

A column that is constant in these rows stays too, since later plans may name it.
"""

from typing import Any

from sklearn.preprocessing import FunctionTransformer

FEW_ROWS = True


def build(task: Any) -> FunctionTransformer:
    return FunctionTransformer()
