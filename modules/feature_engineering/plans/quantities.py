"""Reads quantities that are written inside cells, such as 1.2 TB, $3.4M, 2h 50m or 900 - 1200."""

import math
from functools import partial
from typing import Any

import pandas as pd

from ...common.plans.step import Step, by_distinct, with_columns
from .terms import Term, terms_of

# For each column of the table, the columns to make of it, as arguments of `quantity`.
READINGS: dict[str, dict[str, dict[str, Any]]] = {}
DECIMAL_COMMA: list[str] = []
ORIGINAL_CELLS: list[str] = []  # columns of numbers, which are blank where a cell was not plain


class Quantities(Step):
    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new: dict[str, Any] = {}
        for column, readings in READINGS.items():
            cells = X[f"{column} (original)" if column in ORIGINAL_CELLS else column]
            values = by_distinct(cells, partial(read, column))
            new |= dict(zip(readings, values.T, strict=True))
        for column in ORIGINAL_CELLS:
            X[column] = X[column].where(X[column].notna(), new.pop(column))
        return with_columns(X, new)


def read(column: str, cell: str) -> list[float]:
    terms = terms_of(cell, "," if column in DECIMAL_COMMA else ".")
    return [quantity(terms, **reading) for reading in READINGS[column].values()]


def quantity(
    terms: list[Term],
    units: dict[str, float],
    take: str = "sum",
    word: str = "",
    zeros: dict[str, float] | None = None,
) -> float:
    """The "sum", "product" or "first" of the terms in these units, or the "width" of their range.

    `units` has each unit's size, with "*" for any other, and `zeros` what its zero comes to. A
    range counts as its middle. With `word`, only the terms that it follows are added up.
    """
    found = [term for term in terms if term.unit in units or "*" in units]
    if not found:
        return math.nan
    if take in ("first", "width"):
        found = found[: 2 if found[0].end else 1]
    found = [term for term in found if word in ("", term.word)]
    values = [t.number * units.get(t.unit, 1) + (zeros or {}).get(t.unit, 0) for t in found]
    shares = [term.end if take == "width" else 0.5 if term.end else 1 for term in found]
    return math.prod(values) if take == "product" else sum(map(float.__mul__, values, shares))


def build(task: Any) -> Quantities:
    return Quantities()
