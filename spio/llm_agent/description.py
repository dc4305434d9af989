"""The table in words, as far as `llm.share` allows and a prompt has room for."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from spio.core.profile import Profile
from spio.core.task import ColumnProfile, RelatedProfile, Table, Task
from spio.harness.segments import FEW_VALUES, LEAST_ROWS, Part, parts_of
from spio.llm.messages import tokens_in
from spio.llm_agent.quoting import percent, quoted, shortened

_COMMON = 5  # rows that must share a value, a word or a pattern before a summary names it
_TOKENS, _SHORT_TOKENS = 4400, 800  # for the columns; the first leaves a prompt under 8,000
_LISTED = (60, 40, 25, 15, 8, 4)  # values of a column, in the order tried
_DESCRIBED_COLUMNS, _PATTERNS, _SAMPLE_ROWS, _CELL_LENGTH = 100, 5, 5, 80
_RELATED_COLUMNS = 70  # that are described, of all the related tables
_WORD_CELLS = 200_000  # characters of a column in which words are counted
_REREAD_ROWS = 200_000  # beyond which the file is not read again for its original cells


@dataclass(frozen=True)
class _Column:
    head: str
    # By heading, the commonest first: the text that comes from cells, and what is said of it.
    lists: Mapping[str, list[tuple[str, str]]] = field(default_factory=dict)

    def line(self, most: int) -> str:
        parts = [self.head]
        for heading, entries in self.lists.items():
            if entries:
                listed = (f"{quoted(text)} {facts}" for text, facts in entries[:most])
                parts.append(f"{heading} {', '.join(listed)}")
        return "; ".join(parts)


class Description:
    def __init__(self, level: str, task: Task, table: Table, profile: Profile) -> None:
        self.level, self._task, self._table, self._profile = level, task, table, profile
        self._y = table.y[table.X.index.get_indexer(profile.sample.index)]
        spread = profile.target.stats.get("std") or 1.0
        self._decimals = max(0, 1 - math.floor(math.log10(spread / 2)))
        described = profile.columns[:_DESCRIBED_COLUMNS]
        self._originals = {} if level == "schema" else self._read_originals(described)
        self._columns = [self._column(column) for column in described]
        self.related = (
            [self._related(each) for each in table.related.profiles] if table.related else []
        )
        others = [task.description[:4000], *self.rows(), *(f"{h}{c}" for h, c in self.related)]
        self._room = max(_SHORT_TOKENS, _TOKENS - tokens_in("".join(others)))
        self._most = next((n for n in _LISTED if self._sizes(n)[-1] <= self._room), _LISTED[-1])

    @property
    def shown(self) -> list[str]:
        """The text from cells that a whole prompt has."""
        columns = self._columns[: self._fitting(self._most, self._room)]
        lists = (entries for column in columns for entries in column.lists.values())
        labels = [label for label in self._labels() if label is not None]
        return [*labels, *(text for entries in lists for text, _ in entries[: self._most])]

    @property
    def target(self) -> str:
        if self._task.kind == "regression":
            return "a number" if self.level == "schema" else _quantiles(pd.Series(self._y))
        parts = [
            f"class {number}{'' if label is None else f' is {quoted(label)}'} "
            f"({round(self._profile.class_shares[number] * self._profile.rows)} rows)"
            for number, label in enumerate(self._labels())
        ]
        return f"{len(self._task.classes)} classes; {', '.join(parts)}"

    @property
    def legend(self) -> str:
        """How to read the columns' lines."""
        mean = {
            "regression": "the mean target",
            "binary": "the share of class 1",
            "multiclass": "the commonest class, and its share",
        }[self._task.kind]
        return (
            "Only common values are listed, with their shares of the rows. Square brackets hold "
            f"{mean} in those rows. Quantiles are at 0, 5, 25, 50, 75, 95 and 100%. In a pattern, "
            "A stands for a run of letters and 9 for a run of digits."
        )

    def columns(self, short: bool) -> list[str]:
        most, room = (_LISTED[-1], _SHORT_TOKENS) if short else (self._most, self._room)
        lines = [column.line(most) for column in self._columns[: self._fitting(most, room)]]
        others = self._profile.columns[len(lines) :]
        sizes = np.cumsum([tokens_in(column.name) + 2 for column in others])
        named = others[: np.searchsorted(sizes, room / 4)]
        for kind in dict.fromkeys(column.kind for column in named):
            lines.append(f"also {kind}: {quoted([c.name for c in named if c.kind == kind])}")
        if len(others) > len(named):
            lines.append(f"and {len(others) - len(named)} more, which `task.columns` names")
        return lines

    def rows(self) -> list[str]:
        """Fewer of a wide table."""
        if self.level != "rows":
            return []
        frame, rows = self._table.X.iloc[:, :_DESCRIBED_COLUMNS], []
        for at in range(0, len(frame), -(-len(frame) // _SAMPLE_ROWS)):
            y = self._table.y[at]
            label = self._task.classes[y] if self._task.classes else y
            cells = {**frame.iloc[at].to_dict(), self._task.target: label}
            rows.append(quoted({name: _cell(value) for name, value in cells.items()}))
        return rows[: max(1, _TOKENS // 3 // max(map(tokens_in, rows)))]

    def part(self, part: Part) -> str:
        """Of a column, in words."""
        if part is None:
            return "blank"
        if self.level == "schema":
            return "in one of its ranges or levels"
        if isinstance(part, tuple):
            return f"{part[0]:.4g} to {part[1]:.4g}"
        return quoted(shortened(part, _CELL_LENGTH)) if isinstance(part, str) else f"{part:.6g}"

    def _related(self, table: RelatedProfile) -> tuple[str, list[str]]:
        """Its link, and its columns."""
        link, count = table.link, len(self._table.related.profiles if self._table.related else ())
        parent = quoted(table.chain[-2].name) if table.chain[1:] else "the main table"
        keys = ", ".join(f"{quoted(k.own.name)} = {quoted(k.parents.name)}" for k in link.keys)
        head = f"{quoted(link.name)}: {table.rows} rows, {table.reach:.3g} for a main row"
        head += f"; linked to {parent} by {keys}"
        head += f"; known from {quoted(link.time.name)}" if link.time else ""
        head += "; a lookup" * table.single
        lines = []
        for column in table.columns[: _RELATED_COLUMNS // count]:
            cells, line = table.sample[column.name], f"{quoted(column.name)}: {column.kind}"
            line += f", {percent(column.missing)} blank" if column.missing else ""
            if self.level != "schema" and column.distinct and column.kind != "date":
                counts = cells.value_counts().head(6).loc[lambda counts: counts >= _COMMON]
                common = (f"{self.part(v)} {percent(n / len(cells))}" for v, n in counts.items())
                line += f"; {_quantiles(cells) if column.stats else ', '.join(common)}".rstrip("; ")
            lines.append(line)
        return head, lines

    def _labels(self) -> list[str | None]:
        least = {"rows": 0, "summary": _COMMON}.get(self.level, math.inf)
        shares = zip(self._task.classes[:30], self._profile.class_shares, strict=False)
        return [
            shortened(label, _CELL_LENGTH) if round(share * self._profile.rows) >= least else None
            for label, share in shares
        ]

    def _sizes(self, most: int) -> np.ndarray:
        """Tokens of the first column's line, of the first two, and so on."""
        return np.cumsum([tokens_in(column.line(most)) + 2 for column in self._columns])

    def _fitting(self, most: int, room: int) -> int:
        """How many columns can be described."""
        sizes = self._sizes(most)
        whole = len(self._columns) == len(self._profile.columns) and sizes[-1] <= room
        return len(sizes) if whole else int(np.searchsorted(sizes, 0.75 * room))

    def _read_originals(self, columns: tuple[ColumnProfile, ...]) -> Mapping[str, pd.Series]:
        """Of the columns whose reading may have lost something, for the sample's rows."""
        table, sample = self._table, self._profile.sample
        names = tuple(c.name for c in columns if c.kind == "numeric" and (c.unit or c.missing))
        if not (names and table.read_cells and len(table) <= _REREAD_ROWS):
            return {}
        rows = table.rows[table.X.index.get_indexer(sample.index)]
        read = table.read_cells(names).items()
        return {
            name: c.take(rows).set_axis(sample.index) for name, c in read if c.dtype.kind == "O"
        }

    def _column(self, column: ColumnProfile) -> _Column:
        cells = self._profile.sample[column.name]
        head = f"{quoted(column.name)}: {column.kind}, {column.distinct} distinct"
        if column.missing:
            head += f", {percent(column.missing)} blank"
        if self.level == "schema" or not column.distinct:
            return _Column(head)
        head += self._mean_target(cells.isna().to_numpy())
        if column.kind == "date":
            return _Column(f"{head}; from {cells.min():%Y-%m} to {cells.max():%Y-%m}")
        if column.kind in ("numeric", "boolean"):
            return _Column(f"{head}; {self._numbers(cells, column)}", self._as_written(cells))
        lists = {"values": self._common(cells)}
        if column.distinct > 30:
            lists |= self._pieces(cells)
        return _Column(head, lists)

    def _numbers(self, cells: pd.Series, column: ColumnProfile) -> str:
        codes, parts = parts_of(cells)
        if column.distinct <= FEW_VALUES:
            common = (at for at in range(len(parts) - 1) if (codes == at).sum() >= _COMMON)
            listed = ", ".join(
                f"{self.part(parts[at])} {self._facts(codes == at)}" for at in common
            )
            return f"from {cells.min():.6g} to {cells.max():.6g}; values {listed}"
        text = _quantiles(cells)
        if means := "".join(self._mean_target(codes == at) for at in range(len(parts) - 1)):
            text += f"; by quartile{means}"
        counts = cells.value_counts().head(3)
        for value in counts.index[counts >= max(_COMMON, 0.05 * len(cells))]:
            text += f"; {value:.6g} in {self._facts((cells == value).to_numpy())}"
        return text

    def _as_written(self, numbers: pd.Series) -> dict[str, list[tuple[str, str]]]:
        if (cells := self._originals.get(str(numbers.name))) is None:
            return {}
        cells = cells.astype("string").str.strip().replace("", None)
        ornate = numbers.notna() & cells.str.contains(r"[^\d.+-]", na=False)
        return {
            "written like": self._common(cells.where(ornate))[:3],
            "blank where it was written": self._common(cells.where(numbers.isna()))[:8],
        }

    def _pieces(self, cells: pd.Series) -> dict[str, list[tuple[str, str]]]:
        step = -(-int(cells.str.len().sum()) // _WORD_CELLS)
        some = cells.reset_index(drop=True).iloc[:: max(1, step)].dropna().str.slice(0, 300)
        patterns = some.map(_pattern)
        if set(patterns) == {"A"}:  # then the words are the values
            return {}
        words = some.map(lambda cell: list(dict.fromkeys(re.findall(r"[^\W\d]{2,}", cell))))
        return {
            "patterns": self._listed(patterns, len(some))[:_PATTERNS],
            "words": self._listed(words.explode(), len(some)),
        }

    def _common(self, cells: pd.Series) -> list[tuple[str, str]]:
        return self._listed(cells.reset_index(drop=True), len(cells))

    def _listed(self, texts: pd.Series, total: int) -> list[tuple[str, str]]:
        """`texts` are indexed by the place of their row, of which there are `total`."""
        codes, distinct = pd.factorize(texts)
        counts, places = np.bincount(codes + 1)[1:], texts.index.to_numpy()
        return [
            (
                shortened(str(distinct[at]), _CELL_LENGTH),
                percent(counts[at] / total) + self._mean_target(places[codes == at]),
            )
            for at in np.argsort(-counts, kind="stable")[: _LISTED[0]]
            if counts[at] >= _COMMON
        ]

    def _facts(self, inside: np.ndarray) -> str:
        return percent(inside.mean()) + self._mean_target(inside)

    def _mean_target(self, rows: np.ndarray) -> str:
        y, classes = self._y[rows], len(self._task.classes)
        if len(y) < LEAST_ROWS:
            return ""
        if classes <= 2:
            return f" [{y.mean():.{2 if classes else self._decimals}f}]"
        shares = np.bincount(y, minlength=classes) / len(y)
        return f" [{shares.argmax()}: {shares.max():.0%}]"


def _quantiles(cells: pd.Series) -> str:
    # Rounded, and between two cells, so that only the ends are any row's own value.
    low, *inner, high = np.nanquantile(cells, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1])
    middle = " ".join(f"{float(f'{value:.4g}'):g}" for value in inner)
    return f"quantiles {low:.6g} {middle} {high:.6g}"


def _pattern(cell: str) -> str:
    """A cell's layout without its content.

    >>> _pattern("B/12/P"), _pattern("Smith, Mr. John")
    ('A/9/A', 'A, A. A')
    """
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "A", cell))[:30]


def _cell(value: Any) -> Any:
    if pd.isna(value):
        return None
    return float(value) if isinstance(value, float) else shortened(str(value), _CELL_LENGTH)
