"""One column of the schema, and how cells become its values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .errors import InputError
from .io.cells import (
    PLAIN_BLANKS,
    TRUTH,
    DistinctCells,
    cells_of,
    is_blank,
    is_placeholder,
    match_levels,
    value_key,
)
from .io.dates import NO_DATE, from_numbers, plausible, read_dates, read_moments
from .io.numerals import read_numbers
from .io.options import MAX_CELL, Spelling
from .phrases import counted, listed, quoted
from .text import TEXT

KINDS = ("numeric", "boolean", "categorical", "date", "text", "identifier")
TEXT_KINDS = ("categorical", "text", "identifier")
_NOUNS = {"numeric": "a number", "boolean": "true or false", "date": "a usable date"}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    blanks: bool = False  # whether training had any
    levels: tuple[str, ...] | None = None  # categories, each in its commonest spelling
    unit: str = ""  # what followed each number, such as "kg"
    mark: str | None = None  # the decimal mark in training
    day_first: bool | None = None  # the order of dates in training
    zone: str | None = None  # of its times: "" if they had none; with None, all is taken as UTC

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Column":
        levels = stored["levels"]
        return replace(cls(**stored), levels=None if levels is None else tuple(levels))


@dataclass(frozen=True)
class Converted:
    values: np.ndarray
    column: Column  # with the mark and the order that these cells showed
    unread: dict[str, int] = field(default_factory=dict)  # texts that are now blank, with counts
    unseen: dict[str, int] = field(default_factory=dict)  # new categories, likewise
    doubt: str | None = None  # set if the values rest on a guess
    rezoned: bool = False

    def warnings(self) -> list[str]:
        name, found = quoted(self.column.name), []
        if self.unread:
            found.append(
                f"Column {name} is blank in {counted(sum(self.unread.values()), 'row')} where it "
                f"is not {_NOUNS[self.column.kind]}: {listed(self.unread, 3)}."
            )
        if self.unseen:
            found.append(
                f"Column {name} has {counted(len(self.unseen), 'category', 'categories')} that "
                f"training never saw, in {counted(sum(self.unseen.values()), 'row')}: "
                f"{listed(self.unseen, 3)}."
            )
        if self.rezoned:
            found.append(
                f"Column {name} has times without a zone, taken to be in {zone} like the training "
                "rows."
                if (zone := self.column.zone)
                else f"Column {name} has times with a zone, unlike the training rows: each was "
                "read by its own clock."
            )
        return found

    def require_certain(self) -> "Converted":
        if self.doubt:
            raise InputError(f"In column {quoted(self.column.name)}, {self.doubt}")
        return self

    def require_readable(self) -> "Converted":
        """A few stray words are blanks. A column of them is another column, or another form."""
        words = {text: count for text, count in self.unread.items() if _is_stray(text)}
        if sum(words.values()) > max(4, int((~pd.isna(self.values)).sum())):
            raise InputError(
                f"Column {quoted(self.column.name)} should be {_NOUNS[self.column.kind]} in each "
                f"row, but most of its cells are not: {listed(words, 3)}."
            )
        return self


def _is_stray(text: str) -> bool:
    return not is_placeholder(text) and "inf" not in text and not text.startswith(("9999", "0001"))


def native_numbers(series: pd.Series) -> np.ndarray | None:
    """The values of a column whose type says that it holds numbers."""
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind not in "biuf":
        return None
    return series.to_numpy(dtype=float, na_value=np.nan)


def convert(
    column: Column, series: pd.Series, spelling: Spelling, cells: DistinctCells | None = None
) -> Converted:
    """Floats, naive datetimes, or texts with None for a blank. `cells` saves finding them again."""
    if column.kind == "date" and types.is_datetime64_any_dtype(series.dtype):
        dates = read_moments(series, column.zone)
        values = plausible(dates.values)
        lost = _lost(dates.values[np.isnat(values) & ~np.isnat(dates.values)])
        return Converted(values, column, lost, rezoned=dates.rezoned)
    if column.kind not in TEXT_KINDS and (numbers := native_numbers(series)) is not None:
        if column.kind == "date":
            values = from_numbers(numbers)
            return Converted(values, column, _lost(numbers[np.isnat(values) & ~np.isnan(numbers)]))
        if not (infinite := np.isinf(numbers)).any():
            return Converted(numbers, column)
        return Converted(np.where(infinite, np.nan, numbers), column, _lost(numbers[infinite]))
    cells = cells or cells_of(series)
    if (longest := max(map(len, cells.texts), default=0)) > MAX_CELL:
        raise InputError(
            f"Column {quoted(column.name)} has a cell of {longest:,} characters, and the limit is "
            f"{MAX_CELL:,}. Shorten it, or leave the column out with data.drop."
        )
    if column.kind in TEXT_KINDS:
        return _texts(column, cells)
    return (
        _dates(column, cells, spelling)
        if column.kind == "date"
        else _numbers(column, cells, spelling)
    )


def as_frame(values: dict[str, np.ndarray], rows: int) -> pd.DataFrame:
    columns = {
        name: pd.array(cells, dtype=TEXT) if cells.dtype.kind == "O" else cells
        for name, cells in values.items()
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))


def _lost(values: np.ndarray) -> dict[str, int]:
    distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(map(str, distinct), counts.tolist(), strict=True))


def _unread(cells: DistinctCells, missing: np.ndarray) -> dict[str, int]:
    return cells.tally([p for p in np.flatnonzero(missing) if cells.texts[p] not in PLAIN_BLANKS])


def _numbers(column: Column, cells: DistinctCells, spelling: Spelling) -> Converted:
    texts = cells.texts
    if column.unit:
        texts = [text.removesuffix(column.unit).rstrip() for text in texts]
    numbers = read_numbers(texts, spelling, column.mark)
    values = np.where(np.isinf(numbers.values), np.nan, numbers.values)
    if column.kind == "boolean":
        for place in np.flatnonzero(np.isnan(values)):
            values[place] = TRUTH.get(value_key(texts[place]), np.nan)
    return Converted(
        cells.spread(values, np.nan),
        replace(column, mark=numbers.mark),
        _unread(cells, np.isnan(values)),
        doubt=numbers.doubt,
    )


def _dates(column: Column, cells: DistinctCells, spelling: Spelling) -> Converted:
    dates = read_dates(cells.texts, spelling, column.day_first, column.zone)
    values = plausible(dates.values)
    if len(rest := np.flatnonzero(np.isnat(dates.values))):
        numbers = read_numbers([cells.texts[place] for place in rest], spelling)
        values[rest] = from_numbers(numbers.values)
    return Converted(
        cells.spread(values, NO_DATE),
        replace(column, day_first=dates.day_first),
        _unread(cells, np.isnat(values)),
        doubt=dates.doubt,
        rezoned=dates.rezoned,
    )


def _texts(column: Column, cells: DistinctCells) -> Converted:
    texts = [None if is_blank(text) else text for text in cells.texts]
    if column.levels is None:
        return Converted(cells.spread(texts, None), column)
    unseen, levels = [], column.levels
    for place, level in enumerate(match_levels(cells.texts, levels).tolist()):
        if level >= 0 and (texts[place] is not None or levels[level] == cells.texts[place]):
            texts[place] = levels[level]
        elif texts[place] is not None:
            unseen.append(place)
    return Converted(cells.spread(texts, None), column, unseen=cells.tally(unseen))
