"""Reads a table, whatever its form, into named columns. What the cells mean is decided later."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError
from ..phrases import quoted
from . import formats
from .arff import is_arff, read_arff
from .cells import tidy
from .dates import shown_order
from .delimited import Grid, read_delimited, too_wide
from .dtypes import plain_frame
from .layout import data_rows
from .names import match_names, suggestion, unique_names
from .numerals import is_number, shown_mark
from .options import MAX_COLUMNS, Hints, ReadOptions, Spelling
from .unpacking import STREAMS, check_memory, load_bytes, to_utf8

__all__ = ["RawTable", "ReadOptions", "Source", "read_table"]

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_DIGIT = re.compile(r"^.{0,4}\d")
_MEMORY_A_CELL = 24  # bytes: as read, as converted, and one fold's copy
_EVIDENCE_ROWS, _EVIDENCE_COLUMNS = 100, 100


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame  # unique names; each column is numbers, dates, a Categorical, or cells
    name: str  # for messages
    warnings: list[str]
    spelling: Spelling
    encoding: str | None = None  # if it was not Unicode

    def column_for(self, key: str, name: str) -> str:
        """As the table spells a name that the setting `key` gave."""
        if found := match_names([name], present := list(self.frame.columns)):
            return found[name]
        raise InputError(
            f"{key} names the column {quoted(name)}, which is not in {self.name}. "
            + suggestion(name, present)
        )


Source: TypeAlias = str | Path | pd.DataFrame | RawTable


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    hints: Hints | None = None,
) -> RawTable:
    """A file loses the rows that are not data, with a warning. A frame keeps every row."""
    if isinstance(source, RawTable):
        return source
    options, hints = options or ReadOptions(), hints or Hints()
    warnings: list[str] = []
    encoding = None
    table: Grid | pd.DataFrame
    if isinstance(source, pd.DataFrame):
        name, table = "the table", source
    else:
        name = str(source)
        table, encoding = _read_file(Path(source).expanduser(), name, options, hints, warnings)
    return raw_table(table, name, options, hints, warnings, encoding)


def raw_table(
    table: Grid | pd.DataFrame,
    name: str,
    options: ReadOptions,
    hints: Hints,
    warnings: list[str],
    encoding: str | None,
    ends: tuple[bool, bool] = (True, True),
) -> RawTable:
    separator = None
    if isinstance(table, Grid):
        frame, skipped = data_rows(table.frame, table.header, name, ends)
        warnings += [*table.warnings, *skipped]
        # Separators at the ends of lines leave columns with neither a name nor a value.
        used = [p for p, cell in enumerate(table.header) if cell.strip() or _used(frame[p])]
        frame = frame if len(used) == frame.shape[1] else frame[used]
        header: list[Any] = [table.header[place] for place in used]
        separator = table.separator
    else:
        frame, header = table.reset_index(drop=True), list(table.columns)
    if len(header) > MAX_COLUMNS:
        raise too_wide(name, len(header))
    check_memory(name, _MEMORY_A_CELL * frame.size, hints.memory)
    names, repeated = unique_names(header)
    frame = frame.set_axis(pd.Index(names, dtype=object), axis=1)
    frame = frame if isinstance(table, Grid) else plain_frame(frame)
    return RawTable(
        frame, name, warnings + repeated, _spelling(frame, options, separator), encoding
    )


def _read_file(
    path: Path, name: str, options: ReadOptions, hints: Hints, notes: list[str]
) -> tuple[Grid | pd.DataFrame, str | None]:
    if path.is_dir():
        return formats.read_folder(path, name), None
    data = load_bytes(path, hints.memory)
    if data.startswith((b"PAR1\x15", b"ARROW1\0")):
        return formats.read_arrow(data, name), None
    if data.startswith(_WORKBOOKS):
        return formats.read_workbook(data, name, options, hints), None
    if data.startswith(b"SQLite format 3\0"):
        raise InputError(f"{name} is a SQLite database. Save one of its tables as CSV or Parquet.")
    data, encoding = decoded(data, name, options, hints, notes)
    if formats.is_json(data):
        return formats.read_json(data, name, options, hints, notes), encoding
    if is_arff(data):
        return read_arff(data, name, notes), encoding
    if _is_markup(data):
        raise InputError(f"{name} is a web page or XML, not a table. Save it as CSV.")
    return read_delimited(data, name, options, hints), encoding


def is_delimited(head: bytes) -> bool:
    """Whether a file that begins so can be cut into rows at its line feeds, as UTF-16 cannot."""
    head = head.removeprefix(codecs.BOM_UTF8)
    binary = b"\0" in head or head.startswith((*_WORKBOOKS, *STREAMS))
    return not (binary or formats.is_json(head) or is_arff(head) or _is_markup(head))


def _is_markup(data: bytes) -> bool:
    return data[:4000].lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml"))


def decoded(
    data: bytes, name: str, options: ReadOptions, hints: Hints, notes: list[str]
) -> tuple[bytes, str | None]:
    data, encoding = to_utf8(data, name, options.encoding, hints.encoding)
    if len(_CONTROL.findall(head := data[:4000])) > max(2, len(head) / 50):
        raise InputError(
            f"{name} is not a table that spio reads: CSV, TSV, Parquet, Feather, Excel, JSON or "
            "ARFF. If it is text, set data.encoding."
        )
    if encoding and not options.encoding and encoding != hints.encoding:
        notes.append(
            f"{name} is not UTF-8, and was read as {encoding}. If that is wrong, set data.encoding."
        )
    return data, encoding


def _used(cells: pd.Series) -> bool:
    return any(str(cell).strip() for cell in cells.dropna().unique()[:5])


def _spelling(frame: pd.DataFrame, options: ReadOptions, separator: str | None) -> Spelling:
    """Each column that shows a decimal mark, or an order of day and month, has a vote."""
    marks, orders = Counter[str](), Counter[bool]()
    sample = frame.iloc[:: max(1, len(frame) // _EVIDENCE_ROWS), :_EVIDENCE_COLUMNS]
    for _, column in sample.items():
        if column.dtype.kind == "f" and separator and (np.modf(column.to_numpy())[0] > 0).any():
            marks["."] += 1
        elif column.dtype.kind == "O":
            cells = [
                cell for cell in column.tolist() if isinstance(cell, str) and _DIGIT.search(cell)
            ]
            texts = [tidy(cell) for cell in cells]
            if 2 * sum(map(is_number, texts)) > max(len(texts), len(column) / 5):
                marks.update(filter(None, [shown_mark(texts)]))
            elif (order := shown_order(texts)) is not None:
                orders[order] += 1
    mark = marks.most_common(1)[0][0] if marks else None
    return Spelling(options, separator, mark, next(iter(orders)) if len(orders) == 1 else None)
