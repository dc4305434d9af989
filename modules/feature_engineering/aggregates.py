"""The features that one related table could give: each in words, and in SQL."""

from collections.abc import Iterator
from dataclasses import dataclass

from spio.core.task import ColumnProfile, RelatedProfile
from spio.data.identifiers import named_as_identifier

_NUMBERS, _LABELS, _LEVELS = 14, 6, 5  # of a table, and of a label
_LATEST = 40  # moments, beyond which a fading weight is as good as none
_HALF_LIVES = (2, 6, 18)  # in moments

Aggregate = tuple[str, str]  # words, and the value to select


@dataclass(frozen=True)
class Window:
    words: str = ""
    test: str = ""


@dataclass(frozen=True)
class Spans:
    """Lengths of time, in days if the times are `dated`."""

    windows: tuple[float, ...]  # the shortest first
    horizon: float | None  # beyond which rows would take too long to read
    dated: bool

    def words(self, length: float) -> str:
        hours = self.dated and length < 1
        number, unit = (round(24 * length, 2), "hour") if hours else (length, "day")
        return f"{number:g} {unit}{'s' * (number != 1)}" if self.dated else f"{length:g}"

    def last(self, length: float | None) -> Window:
        if length is None:
            return Window()
        return Window(f" in the last {self.words(length)}", f"row_age <= {length:g}")

    def latest(self, moments: int, words: str = "") -> Window:
        within = f" AND row_age <= {self.horizon:g}" if self.horizon else ""
        return Window(words, f"row_rank <= {moments}{within}")


def name(text: str) -> str:
    """
    >>> print(name('a "b"'), value("it's"))
    "a ""b\""" 'it''s'
    """
    return '"' + text.replace('"', '""') + '"'


def value(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def features_of(table: RelatedProfile, spans: Spans | None) -> dict[str, str]:
    """`spans` is None for a table whose rows have no time."""
    usable = [c for c in table.columns if c.distinct > 1 and c.kind != "text"]
    if table.single:
        found = [(_meaning(c), name(c.name), Window()) for c in usable if c.kind != "identifier"]
    else:
        found = list(_aggregates(table, usable, spans))
    return {
        f"{table.name}: {words}{window.words}": f"SELECT {selected} FROM {name(table.name)}"
        + f" WHERE {window.test}" * bool(window.test)
        for words, selected, window in found
    }


def _meaning(column: ColumnProfile) -> str:
    return f"days to {column.name}" if column.kind == "date" else column.name


def _aggregates(
    table: RelatedProfile, columns: list[ColumnProfile], spans: Spans | None
) -> Iterator[tuple[str, str, Window]]:
    whole = spans.last(spans.horizon) if spans else Window()
    windows = [*map(spans.last, spans.windows), whole] if spans else [whole]
    codes = [c for c in columns if c.kind == "identifier" or named_as_identifier(c.name)]
    numbers = [c for c in columns if c.kind != "categorical" and c not in codes][:_NUMBERS]
    labels = [c for c in columns if c.kind == "categorical" and c not in codes][:_LABELS]
    if not table.link.lookup:  # or these are its parent's
        yield from (("number of rows", "COUNT(*)", window) for window in windows)
        yield from _timing(spans) if spans else ()
    if table.link.of and spans:
        for column in numbers:
            for window in (*windows, spans.latest(3, " of the latest 3")):
                yield f"mean {column.name}", f"AVG({name(column.name)})", window
            if column.distinct > 4:
                high = f"{table.sample[column.name].quantile(0.75):.4g}"
                for window in windows:
                    yield (
                        f"share of {column.name} above {high}",
                        f"AVG({name(column.name)} > {high})",
                        window,
                    )
        return
    for column in (*labels, *codes[:3]):
        yield (
            f"number of values of {column.name}",
            f"COUNT(DISTINCT {name(column.name)})",
            windows[-2:][0],
        )
    for column in numbers:
        x, words = name(column.name), _meaning(column)
        for window in windows:
            yield f"mean {words}", f"AVG({x})", window
            if column.kind != "date":
                yield f"sum of {words}", f"COALESCE(SUM({x}), 0)", window
        for what, function in (("least", "MIN"), ("greatest", "MAX"), ("spread of", "STDDEV")):
            yield f"{what} {words}", f"{function}({x})", windows[-2:][0]
        if column.kind == "date":
            yield f"number of rows with {column.name} ahead", f"COUNT_IF({x} > 0)", whole
        elif spans:
            yield from _course(column, spans)
    amount = next((c.name for c in numbers if c.distinct > 30 and c.kind == "numeric"), None)
    for column in labels:
        if spans:
            yield f"latest {column.name}", f"MAX({name(column.name)})", spans.latest(1)
        shares = table.sample[column.name].value_counts(normalize=True).head(_LEVELS)
        for level in filter(str.isprintable, shares.index[shares > 0.02]):
            test, words = f"{name(column.name)} = {value(level)}", f"{column.name} {level[:40]!r}"
            for window in windows[1::2] or windows:
                yield f"share of rows with {words}", f"AVG({test})", window
                yield f"number of rows with {words}", f"COUNT_IF({test})", window
                if amount:
                    total = f"COALESCE(SUM({name(amount)}) FILTER (WHERE {test}), 0)"
                    yield f"sum of {amount} with {words}", total, window
            if spans:
                yield f"time since a row with {words}", f"MIN(row_age) FILTER (WHERE {test})", whole


def _timing(spans: Spans) -> Iterator[tuple[str, str, Window]]:
    whole = spans.last(spans.horizon)
    yield "time since the latest row", "MIN(row_age)", whole
    yield "time since the earliest row", "MAX(row_age)", whole
    yield "mean time between rows", "(MAX(row_age) - MIN(row_age)) / (COUNT(*) - 1)", whole
    yield "silence in usual gaps", "MIN(row_age) * COUNT(*) / (MAX(row_age) - MIN(row_age))", whole
    yield "mean age of the latest 3 rows", "AVG(row_age)", spans.latest(3)
    yield "mean age of the latest 10 rows", "AVG(row_age)", spans.latest(10)
    yield from _fading("number of rows", "1", spans)


def _fading(words: str, x: str, spans: Spans) -> Iterator[tuple[str, str, Window]]:
    """Totals in which the recent counts for more, and each window's share of a longer one's."""
    for length in spans.windows:
        total = f"COALESCE(SUM({x} * POW(0.5, row_age / {length:g})), 0)"
        yield f"{words}, halving every {spans.words(length)}", total, spans.last(spans.horizon)
    for short, long in zip(spans.windows, [*spans.windows[2:], spans.horizon], strict=False):
        part = f"COALESCE(SUM({x}) FILTER (WHERE row_age <= {short:g}), 0) / SUM({x})"
        yield f"last {spans.words(short)} as a share of the {words}", part, spans.last(long)


def _course(column: ColumnProfile, spans: Spans) -> Iterator[tuple[str, str, Window]]:
    """How a number has moved from row to row."""
    x, words = name(column.name), column.name
    yield f"latest {words}", f"AVG({x})", spans.latest(1)
    for count in (3, 10):
        yield f"mean {words}", f"AVG({x})", spans.latest(count, f" of the latest {count}")
    latest = spans.latest(10, " of the latest 10")
    yield f"trend in {words}", f"REGR_SLOPE({x}, -row_rank)", latest
    yield f"median {words}", f"MEDIAN({x})", latest
    if column.stats["min"] >= 0:
        yield from _fading(f"sum of {words}", x, spans)
    terms = {f"mean {words}": x}
    if column.distinct > 4:
        middle = f"{column.stats['median']:.4g}"
        terms[f"share of {words} above {middle}"] = f"CAST({x} > {middle} AS DOUBLE)"
    if column.missing > 0.05:
        terms[f"share of blank {words}"] = f"CAST({x} IS NULL AS DOUBLE)"
    for half in _HALF_LIVES:
        weight = f"POW(0.5, row_rank / {half})"
        for what, term in terms.items():
            known = f" FILTER (WHERE {x} IS NOT NULL)" * (column.missing > 0 and "NULL" not in term)
            mean = f"SUM({term} * {weight}) / SUM({weight}){known}"
            yield f"{what}, halving every {half} rows back", mean, spans.latest(_LATEST)
