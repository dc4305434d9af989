"""How the related tables are linked, and how their cells become what a query reads.

A query's tables have names of ours alone: `main`, and `t0`, `t1`... for the links. Their columns
are `link` (the key), `to_N` (the key of link N), `moment` (the time), and `c0`, `c1`...
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..columns import TEXT_KINDS, Column, Converted, convert
from ..errors import InputError
from ..io.cells import PLAIN_BLANKS
from ..io.names import match_names, suggestion
from ..io.reading import RawTable
from ..phrases import counted, did_you_mean, listed, quoted
from ..text import TEXT

NO_TIME = -1e18  # of a main row that lacks one, and so sees no row that has one
PADDING = r"^\+?0*(\d+?)(?:\.0*)?$"
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?"
_KEY_BLANKS = [*PLAIN_BLANKS - {"NA"}, "\\N"]  # NA is Namibia


@dataclass(frozen=True)
class Key:
    own: Column
    parents: Column
    padded: bool = False  # whether 007 and 7 are two keys


@dataclass(frozen=True)
class Link:
    name: str
    parent: int | None  # an earlier link, or else the main table
    keys: tuple[Key, ...]
    time: Column | None
    columns: tuple[Column, ...]
    lookup: bool  # whether a key has one row
    of: str | None = None  # the user's table, if this is another way into it that SPIO has found

    @property
    def source(self) -> str:
        return self.of or self.name


@dataclass(frozen=True)
class Links:
    tables: tuple[Link, ...]
    time: Column | None  # the main table's

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Links":
        column = Column.from_json

        def link(entry: Mapping[str, Any]) -> Link:
            keys = (Key(column(k["own"]), column(k["parents"]), k["padded"]) for k in entry["keys"])
            time, columns = entry["time"] and column(entry["time"]), map(column, entry["columns"])
            return replace(Link(**entry), keys=tuple(keys), time=time, columns=tuple(columns))

        return cls(tuple(map(link, stored["tables"])), stored["time"] and column(stored["time"]))

    @property
    def dated(self) -> bool:
        return self.time is not None and self.time.kind == "date"

    @property
    def main_keys(self) -> list[str]:
        return [key.parents.name for t in self.tables if t.parent is None for key in t.keys]

    def __hash__(self) -> int:
        return hash(tuple(link.name for link in self.tables))

    def sources_of(self, numbers: Collection[int | None]) -> list[str]:
        """The user's tables that these links read."""
        return list(dict.fromkeys(t.source for at, t in enumerate(self.tables) if at in numbers))

    def check_given(self, given: Collection[str], needed: Collection[int | None]) -> None:
        names = self.sources_of(range(len(self.tables)))
        if odd := [name for name in given if name not in names]:
            raise InputError(
                f"The model has no related table {quoted(odd[0])}.{did_you_mean(odd[0], names)}"
            )
        if lacking := [name for name in self.sources_of(needed) if name not in given]:
            keys = " ".join(f"data.tables.{name}.path=FILE" for name in lacking)
            raise InputError(
                f"The model needs {counted(len(lacking), 'related table')}: {listed(lacking, 20)}. "
                f"Add {keys}, or in Python, tables={{{lacking[0]!r}: frame}}."
            )

    def chain(self, number: int) -> list[int]:
        """The links from the main table down to this one."""
        parent = self.tables[number].parent
        return [number] if parent is None else [*self.chain(parent), number]

    def fields(self, number: int | None) -> dict[str, tuple[Column, ...]]:
        """Each column that a query can read of this table, and the user's that it is made from."""
        fields = {
            f"to_{at}": tuple(key.parents for key in child.keys)
            for at, child in enumerate(self.tables)
            if child.parent == number
        }
        if time := self.time if number is None else self.tables[number].time:
            fields["moment"] = (time,)
        if number is not None:
            fields["link"] = tuple(key.own for key in self.tables[number].keys)
            fields |= {f"c{at}": (c,) for at, c in enumerate(self.tables[number].columns)}
        return fields

    def is_text(self, number: int | None, field: str) -> bool:
        keyed = field.startswith(("link", "to_"))
        return keyed or self.fields(number)[field][0].kind in TEXT_KINDS

    def columns_of(self, number: int | None, wanted: Collection[str]) -> list[Column]:
        fields = self.fields(number)
        return list({c.name: c for field in wanted for c in fields[field]}.values())

    def typed(
        self, number: int | None, wanted: Collection[str], raw: RawTable, notes: list[str]
    ) -> pa.Table:
        """The `wanted` fields of these rows: text, or floats with dates as seconds."""
        fields, present = self.fields(number), list(raw.frame.columns)
        names = [column.name for column in self.columns_of(number, wanted)]
        found = match_names(names, present)
        if lacking := [name for name in names if name not in found]:
            raise InputError(
                f"The model needs the column {quoted(lacking[0])}, which {raw.name} lacks. "
                + suggestion(lacking[0], present)
            )

        def converted(column: Column) -> Converted:
            cells = raw.frame[found[column.name]]
            result = convert(
                column, _parsed(cells) if column.kind == "date" else cells, raw.spelling
            )
            result = replace(result, unseen={}).require_certain().require_readable()
            notes.extend(f"In {raw.name}: {text}" for text in result.warnings())
            return result

        def key(column: Column, padded: bool) -> pd.Series:
            cells = raw.frame[found[column.name]]
            if column.kind == "date":
                cells = pd.Series(_numbers(converted(column).values) * 1000).round()
            elif padded and cells.dtype.kind in "iuf":
                raise InputError(
                    f"Keys such as 007 and 7 differ in this link, but {raw.name} holds "
                    f"{quoted(column.name)} as numbers, which cannot tell them apart. Store it as "
                    "text."
                )
            return key_texts(cells, padded)

        arrays = {}
        for field in wanted:
            if field.startswith(("link", "to_")):
                keys = self.tables[int(field[3:]) if field != "link" else number or 0].keys
                values, *others = (
                    key(c, k.padded) for c, k in zip(fields[field], keys, strict=True)
                )
                values = values.str.cat(others, sep="\x1f") if others else values
            else:
                values = _numbers(converted(fields[field][0]).values)
                if field == "moment" and number is None:
                    values = np.nan_to_num(values, nan=NO_TIME)
            kind = pa.string() if self.is_text(number, field) else pa.float64()
            arrays[field] = pa.array(values, kind, from_pandas=True)
        return pa.table(arrays)


def key_texts(cells: pd.Series, padded: bool) -> pd.Series:
    """One text for a key, however a file has stored it.

    >>> [key_texts(pd.Series([cell]), padded=False)[0] for cell in (7, 7.0, " 007", "7.0", "A07")]
    ['7', '7', '7', '7', 'A07']
    """
    codes, distinct = pd.factorize(cells)
    values = pd.Series(np.asarray(distinct))
    if values.dtype.kind == "f" and (values.abs() < 2**63).all() and not (values % 1).any():
        values = values.astype("int64")
    if values.dtype.kind in "iu":
        texts = pd.Series(pd.array(pa.array(values).cast(pa.string()), dtype=TEXT))
    else:
        texts = values.astype(str).astype(TEXT).str.strip()
        texts = texts if padded else texts.str.replace(PADDING, r"\1", regex=True)
        texts = texts.mask(texts.isin(_KEY_BLANKS))
    return pd.Series(texts.array.take(codes, allow_fill=True))


def _parsed(cells: pd.Series) -> pd.Series:
    """Plain ISO times, at once. `convert` takes each distinct text in turn, and here all may be."""
    with suppress(ValueError):
        if cells.dtype.kind == "O" and cells.dropna().astype(TEXT).str.fullmatch(_ISO).all():
            return pd.to_datetime(cells.astype(TEXT), format="ISO8601")
    return cells


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "M":
        return values
    return np.asarray((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
