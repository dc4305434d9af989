"""What is to be learnt, and the rows to learn it from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

TaskKind = Literal["binary", "multiclass", "regression"]
ColumnKind = Literal["numeric", "boolean", "categorical", "date", "text", "identifier"]

VERY_WIDE = 500  # columns, above which even the baseline screens them


@dataclass(frozen=True)
class Task:
    kind: TaskKind
    target: str
    columns: Mapping[str, ColumnKind]  # the features, in the frame's order
    classes: tuple[str, ...]  # spelled as in the file; in a binary task the second is positive
    description: str = ""


@dataclass(frozen=True)
class Table:
    """Clean, labelled rows.

    In `X`, numeric and boolean columns are float64, dates are naive datetime64 and the rest are
    `str`; any may have blanks. `y` holds class numbers or floats.
    """

    X: pd.DataFrame
    y: np.ndarray
    rows: np.ndarray  # each row's position in the table as it was read
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # whole numbers
    times: np.ndarray | None = None  # numbers that grow with time

    def __len__(self) -> int:
        return len(self.y)

    def take(self, positions: np.ndarray) -> "Table":
        weights, groups, times = (
            None if values is None else values[positions]
            for values in (self.weights, self.groups, self.times)
        )
        X = self.X.iloc[positions].reset_index(drop=True)
        return Table(X, self.y[positions], self.rows[positions], weights, groups, times)
