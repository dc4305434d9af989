"""Adds what the related tables knew of each row at its own time."""

from typing import Any

from sklearn.preprocessing import FunctionTransformer

# Each query sees the rows that are linked to one main row and were known before its time.
# `row_age` is how long before (in days, for dates), and `row_rank` is 1 for the latest.
RELATED_FEATURES: dict[str, str] = {}


def build(task: Any) -> FunctionTransformer:
    return FunctionTransformer()  # the features arrive as columns
