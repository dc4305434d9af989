"""Ideas that read what cells mean. Their thresholds were set by hand, and not measured singly."""

import math
from collections import Counter
from collections.abc import Callable

from spio.core.task import ColumnProfile
from spio.modules.feature_engineering.columns import Columns, Proposal
from spio.modules.feature_engineering.plans.clock_times import (
    CLOCK,
    MONTHS,
    WEEKDAYS,
    place_among,
)
from spio.modules.feature_engineering.plans.items import items_in
from spio.modules.feature_engineering.readings import decimal_mark, mending_of, readings_of
from spio.runtime.io.names import name_words
from spio.runtime.phrases import counted

_MOST_COLUMNS = 40
_SEPARATORS = ",;|/+>→\n"
_NORTH, _EAST = {"lat", "latitude"}, {"lon", "lng", "long", "longitude", "longtitude"}


def quantities(columns: Columns) -> Proposal | None:
    readings, marks, originals = {}, {}, []
    for column in columns.written[:_MOST_COLUMNS]:
        cells = [cell[:300] for cell in columns.cells(column.name)]
        if not any(map(str.isdigit, "".join(cells[:50]))):
            continue
        marks[column.name] = decimal_mark(cells)
        if found := readings_of(column.name, cells, marks[column.name]):
            readings[column.name] = found
    for column in (column for column in columns.of("numeric") if column.unread):
        marks[column.name] = decimal_mark(column.unread)
        if reading := mending_of(column.unit, column.unread, marks[column.name]):
            readings[column.name] = {column.name: reading}
            originals.append(column.name)
    commas = [name for name in readings if marks[name] == ","]
    values = {"READINGS": readings, "DECIMAL_COMMA": commas, "ORIGINAL_CELLS": originals}
    why = f"Quantities are written inside the cells of {counted(len(readings), 'column')}."
    return Proposal(why, values) if readings else None


def clocks(columns: Columns) -> Proposal | None:
    def holding(kind: Callable[[str], object]) -> list[str]:
        samples = {c.name: columns.cells(c.name, 200) for c in columns.written if c.distinct > 2}
        shares = {n: sum(map(bool, map(kind, cells))) / len(cells) for n, cells in samples.items()}
        return [name for name, share in shares.items() if share > 0.9]

    def among(names: str) -> Callable[[str], bool]:
        return lambda cell: not math.isnan(place_among(names, cell)[0])

    times, months, weekdays = holding(CLOCK.match), holding(among(MONTHS)), holding(among(WEEKDAYS))
    written = bool(times)
    times += [column.name for column in columns.of("numeric") if _is_clock(columns, column)]
    dates = (column.name for column in columns.of("date") if times)
    times += [name for name in dates if columns.sample[name].dt.hour.nunique() > 2]
    days = [
        column.name
        for column in columns.of("numeric")
        if "day" in name_words(column.name)
        and column.stats["min"] > 0
        and 27 < column.stats["max"] < 32
    ]
    if not (written or times[1:] or months or weekdays):
        return None
    paired = dict.fromkeys(months, days[0] if len(days) == len(months) == 1 else None)
    return Proposal("", {"CLOCKS": times[:5], "MONTH_NAMES": paired, "WEEKDAY_NAMES": weekdays})


def _is_clock(columns: Columns, column: ColumnProfile) -> bool:
    """Whole numbers such as 2150, whose last two digits never pass 59."""
    stats = column.stats
    likely = stats["whole"] == 1 and stats["min"] >= 0 and 1200 < stats["max"] <= 2400
    minutes = columns.sample[column.name] % 100 if likely and column.distinct > 70 else None
    return minutes is not None and bool(40 < minutes.max() < 60)


def separators(columns: Columns) -> dict[str, str]:
    """Of the columns that hold lists."""
    found = {}
    for column in (column for column in columns.written if column.distinct > 6):
        cells = [cell[:3000] for cell in dict.fromkeys(columns.cells(column.name, 1000))]
        separator = max(_SEPARATORS, key=lambda mark: sum(mark in cell for cell in cells))
        if _are_lists([items_in(cell, separator) for cell in cells]):
            found[column.name] = separator
    return dict(list(found.items())[:4])


def _are_lists(rows: list[list[str]]) -> bool:
    """Their lengths vary, and most items are words that recur in other company."""
    counts, lengths = Counter(item for items in rows for item in items), list(map(len, rows))
    recurring = sum(n for item, n in counts.items() if n > 2 and any(map(str.isalpha, item)))
    several = sum(length > 1 for length in lengths) > 0.25 * len(rows)
    return several and len(set(lengths)) > 1 and recurring > 0.5 * counts.total()


def lists(columns: Columns) -> Proposal | None:
    found = separators(columns)
    return Proposal(constants={"SEPARATORS": found}) if found else None


def coordinates(columns: Columns) -> list[list[str]]:
    """Pairs of columns that are named alike, but for latitude and longitude, and lie in range."""

    def named(words: set[str], limit: float) -> dict[tuple[str, ...], str]:
        return {
            tuple(word for word in name_words(column.name) if word not in words): column.name
            for column in columns.of("numeric")
            if words & set(name_words(column.name))
            and column.stats["whole"] < 0.9
            and abs(column.stats["median"]) <= limit
        }

    norths, easts = named(_NORTH, 90), named(_EAST, 360)
    return [[norths[rest], easts[rest]] for rest in norths if rest in easts][:3]


def places(columns: Columns) -> Proposal | None:
    found = coordinates(columns)
    others = [name for name in columns.plain if not any(name in place for place in found)]
    return Proposal(constants={"PLACES": found, "COVARIATES": others[:12]}) if found else None


def history(columns: Columns) -> Proposal | None:
    time = columns.context.time_column
    names = [column.name for column in columns.entities if column.name != time][:4]
    if not (names and any(column.name == time for column in columns.of("date", "numeric"))):
        return None
    return Proposal(constants={"TIME": time, "ENTITIES": names})
