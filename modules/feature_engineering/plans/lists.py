"""Reads a list in a cell as a set: how many items it has, and which of the common ones."""

from collections import Counter
from functools import partial
from typing import Any, Self

import pandas as pd

from ...common.plans.step import Step, by_distinct, with_columns
from .items import items_in

SEPARATORS: dict[str, str] = {}  # by column
FLAGS = 16  # for a column, at most


class Lists(Step):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.common_ = {}
        for column, separator in SEPARATORS.items():
            counts = Counter[str]()
            for cell, rows in X[column].value_counts().items():
                counts.update(dict.fromkeys(items_in(cell, separator), rows))
            telling = {item: min(rows, len(X) - rows) for item, rows in sorted(counts.items())}
            common = Counter(telling).most_common(FLAGS)
            self.common_[column] = [item for item, rows in common if rows > 0.01 * len(X)]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new: dict[str, Any] = {}
        for column, common in self.common_.items():
            names = [f"{column} items", *(f"{column} has {item}" for item in common)]
            new |= zip(names, by_distinct(X[column], partial(self.read, column)).T, strict=True)
        return with_columns(X, new)

    def read(self, column: str, cell: str) -> list[int]:
        items = items_in(cell, SEPARATORS[column])
        return [len(items), *(item in items for item in self.common_[column])]


def build(task: Any) -> Lists:
    return Lists()
