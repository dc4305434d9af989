"""What is to be learnt, and the rows to learn it from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from spio.runtime.embeddings import embeddings_asked, with_embeddings
from spio.runtime.originals import DECLARATION, SUFFIX, with_originals
from spio.runtime.source import declared

TaskKind = Literal["binary", "multiclass", "regression"]
ColumnKind = Literal["numeric", "boolean", "categorical", "date", "text", "identifier"]

SMALL = 1000  # rows in a fit, under which every module has a plan in the first round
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
    # Reads these features again, as they were written: every row of the table that `rows` counts.
    read_cells: Callable[[tuple[str, ...]], Mapping[str, pd.Series]] | None = None
    # How numbers were written, by column: the `unit` and `unread` of its profile.
    written: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, positions: np.ndarray) -> "Table":
        weights, groups, times = (
            None if values is None else values[positions]
            for values in (self.weights, self.groups, self.times)
        )
        X = self.X.iloc[positions].reset_index(drop=True)
        y, rows = self.y[positions], self.rows[positions]
        return replace(self, X=X, y=y, rows=rows, weights=weights, groups=groups, times=times)

    def for_plans(self, codes: Iterable[str]) -> "Table":
        """With what these plans ask for after the features: original cells, and embeddings."""
        X, codes = self.X, list(codes)
        if self.read_cells and (names := originals_asked(codes, X.columns)):
            cells = {
                name: column.take(self.rows) for name, column in self.read_cells(names).items()
            }
            X = with_originals(X, cells)
        X = with_embeddings(X, embeddings_asked(codes))
        return self if X is self.X else replace(self, X=X)


def originals_asked(codes: Iterable[str], features: Iterable[str]) -> tuple[str, ...]:
    """Only features can be had, so no plan reaches the target or a column that was left out."""
    given = [declared(code).get(DECLARATION) for code in codes if DECLARATION in code]
    asked = [name for names in given if isinstance(names, list | tuple) for name in names]
    known = list(features) if asked else []
    return tuple(name for name in known if name in asked and name + SUFFIX not in known)
