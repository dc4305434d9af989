"""What is to be learnt, and the rows to learn it from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from spio.runtime.embeddings import embeddings_asked, with_embeddings
from spio.runtime.errors import PlanError
from spio.runtime.originals import DECLARATION, SUFFIX, with_originals
from spio.runtime.pipeline import Labels
from spio.runtime.related.declaration import related_asked, with_related
from spio.runtime.related.links import Link, Links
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
    monotone: Mapping[str, int] = field(default_factory=dict)  # 1 or -1, by column


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: ColumnKind
    missing: float  # a share
    distinct: int
    stats: Mapping[str, float]  # numbers: min, median, max, mean, std, skew, zeros, whole
    unit: str = ""  # that followed its numbers in the file
    unread: tuple[str, ...] = ()  # some cells with digits that are blank for not being numbers


@dataclass(frozen=True)
class RelatedProfile:
    chain: tuple[Link, ...]  # from the main table down to it
    rows: int
    reach: float  # its rows for one main row on average, whatever their time
    columns: tuple[ColumnProfile, ...]
    sample: pd.DataFrame

    @property
    def link(self) -> Link:
        return self.chain[-1]

    @property
    def name(self) -> str:
        return self.link.name

    @property
    def timed(self) -> bool:
        return any(link.time for link in self.chain)

    @property
    def single(self) -> bool:
        """Whether a main row has at most one of its rows."""
        return all(link.lookup for link in self.chain)


class Related(Protocol):
    """The related tables. Queries are SQL by name, and rows are a `Table`'s."""

    links: Links
    seconds: float

    @property
    def profiles(self) -> tuple[RelatedProfile, ...]: ...

    def columns(self, queries: Mapping[str, str], rows: np.ndarray) -> dict[str, Any]: ...

    def computed(self, queries: Mapping[str, str], rows: np.ndarray) -> dict[str, Any]: ...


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
    related: "Related | None" = None
    gap: float = 0.0  # by which training rows precede validation rows, in the unit of `times`
    # In a run of several targets: all of them as numbers, and what their common splits balance.
    targets: np.ndarray | None = None
    strata: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> Labels:
        return Labels(self.y, self.weights, self.groups, self.times, self.strata, self.targets)

    def take(self, positions: np.ndarray) -> "Table":
        arrays = {k: v[positions] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, X=self.X.iloc[positions].reset_index(drop=True), **arrays)

    def for_plans(self, codes: Iterable[str]) -> "Table":
        """With what these plans ask for after the features: cells, embeddings, related features.

        Raises PlanError for a plan's SQL.
        """
        X, codes = self.X, list(codes)
        if self.read_cells and (names := originals_asked(codes, X.columns)):
            cells = {
                name: column.take(self.rows) for name, column in self.read_cells(names).items()
            }
            X = with_originals(X, cells)
        if queries := {name: sql for name, sql in related_asked(codes).items() if name not in X}:
            if self.related is None:
                raise PlanError(
                    "feature_engineering",
                    "It asks for related features, and data.tables is not set.",
                )
            X = with_related(X, self.related.columns(queries, self.rows))
        X = with_embeddings(X, embeddings_asked(codes))
        return self if X is self.X else replace(self, X=X)


def originals_asked(codes: Iterable[str], features: Iterable[str]) -> tuple[str, ...]:
    """Only features can be had, so no plan reaches the target or a column that was left out."""
    given = [declared(code).get(DECLARATION) for code in codes if DECLARATION in code]
    asked = [name for names in given if isinstance(names, list | tuple) for name in names]
    known = list(features) if asked else []
    return tuple(name for name in known if name in asked and name + SUFFIX not in known)
