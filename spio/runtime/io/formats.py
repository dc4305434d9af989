"""Tables that are not delimited text: Parquet, Feather, workbooks, JSON and ARFF."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..phrases import listed, quoted
from .delimited import Grid
from .layout import above_header, find_header
from .names import name_key
from .options import Hints, ReadOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")
_SPARSE_VALUE = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")


@contextmanager
def _reading(name: str, form: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"Reading {name} needs another package. {error}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{name} is not a readable {form} file ({reason}).") from None


def read_arrow(source: bytes | Path, name: str) -> pd.DataFrame:
    """Parquet, as a file or a folder of parts, or Feather."""
    feather = isinstance(source, bytes) and source.startswith(b"ARROW1")
    with _reading(name, "Feather" if feather else "Parquet"):
        stream = io.BytesIO(source) if isinstance(source, bytes) else source
        frame = pd.read_feather(stream) if feather else pd.read_parquet(stream)
    named = all(level is not None and level not in frame for level in frame.index.names)
    return frame.reset_index(drop=not named)


def read_workbook(data: bytes, name: str, options: ReadOptions, hints: Hints) -> Grid:
    """The sheet that is asked for, or the first with the expected columns, or the first in use."""
    keys = {name_key(column) for column in hints.names}
    with _reading(name, "Excel"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and macros
        with pd.ExcelFile(io.BytesIO(data)) as book:
            sheets = [str(sheet) for sheet in book.sheet_names]
            if options.sheet is not None and options.sheet not in sheets:
                raise InputError(f"{name} has no sheet {options.sheet!r}, only {listed(sheets)}.")

            def parse(sheet: str, rows: int | None = None) -> pd.DataFrame:
                return pd.read_excel(
                    book, sheet, header=None, dtype=object, na_filter=False, nrows=rows
                )

            def merit(sheet: str) -> tuple[int, bool]:
                cells = {name_key(str(cell)) for cell in parse(sheet, 30).to_numpy().ravel()}
                return len(keys & cells), bool(cells - {""})

            sheet = options.sheet or (max(sheets, key=merit) if len(sheets) > 1 else sheets[0])
            cells = parse(sheet)
    notes = []
    if len(sheets) > 1 and options.sheet is None:
        notes.append(f"Read the sheet {quoted(sheet)} of {name}. For another, set data.sheet.")
    head = cells.head(100 + (options.header or 0)).map(_shown).to_numpy().tolist()
    if (options.header or 0) > len(head):
        raise InputError(f"data.header={options.header}, but {name} has no such row.")
    place = options.header - 1 if options.header else None
    if options.header is None or not head:
        place = find_header(head, hints.names, name)
        notes += above_header(head[: place or 0], name)
    header = [""] * cells.shape[1] if place is None else head[place]
    body = cells.iloc[0 if place is None else place + 1 :].reset_index(drop=True)
    body = body.map(lambda cell: _shown(cell) if isinstance(cell, bool) else cell)
    return Grid(_typed(body.where(body != "", None)), header, notes)


def _shown(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else "" if pd.isna(cell) else str(cell)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers beside blanks stay whole, so that the label 1 does not become 1.0."""
    columns = {}
    for name, cells in frame.items():
        values = cells.dropna()
        whole = len(values) < len(cells) and all(_is_whole(value) for value in values)
        columns[name] = cells.astype("Int64") if whole and len(values) else cells.infer_objects()
    return pd.DataFrame(columns)


def _is_whole(value: object) -> bool:
    return isinstance(value, int | float) and value % 1 == 0 and abs(value) < 2**53  # type: ignore[operator]


def is_json(data: bytes) -> bool:
    return bool(re.match(rb'\s*(\[\s*)?\{\s*"', data))


def read_json(data: bytes, name: str) -> pd.DataFrame:
    """One object a line, or an array of objects. Nested objects become columns such as `a.b`."""
    text, decoder = data.decode(), json.JSONDecoder()
    records: list[Any] = []
    start = re.compile(r"\S")
    position = 0
    try:
        while found := start.search(text, position):
            value, position = decoder.raw_decode(text, found.start())
            records += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno:,} of {name} is not JSON: {error.msg}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name} must hold one JSON object for each row.")
    if len(records) == 1 and all(isinstance(v, dict | list) for v in records[0].values()):
        raise InputError(
            f"{name} holds one JSON object, not one for each row. Save it as JSON Lines; with "
            'pandas, to_json(orient="records", lines=True).'
        )
    return _typed(pd.DataFrame([dict(_flat(record, "")) for record in records], dtype=object))


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list | bool):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, value


def is_arff(data: bytes) -> bool:
    return bool(re.match(rb"(?:\s|%[^\n]*\n)*+@relation\s", data, re.IGNORECASE))


def read_arff(data: bytes, name: str) -> pd.DataFrame:
    """Dense or sparse. Nominal attributes become categories; the rest is text, as in a CSV file."""
    names: list[str] = []
    nominal: dict[int, str] = {}  # the first value, which a sparse row leaves out
    rows = []
    for number, line in enumerate(map(str.strip, data.decode().split("\n")), 1):
        if attribute := _ATTRIBUTE.match(line):
            if attribute[2].startswith("{"):
                nominal[len(names)] = _unquoted(_VALUE.findall(attribute[2].strip("{} "))[0]) or ""
            names.append(_unquoted(attribute[1]) or "")
        elif line and line[0] not in "%@":
            row: list[str | None]
            if line.startswith("{"):
                given = {int(place): _unquoted(cell) for place, cell in _SPARSE_VALUE.findall(line)}
                width = max(len(names), max(given, default=0) + 1)
                row = [given.get(place, nominal.get(place, "0")) for place in range(width)]
            else:
                row = [_unquoted(cell) for cell in _VALUE.findall(line)]
            if len(row) != len(names):
                raise InputError(
                    f"Line {number:,} of {name} has {len(row)} values for {len(names)} attributes."
                )
            rows.append(row)
    frame = pd.DataFrame(rows, columns=range(len(names)), dtype=object)
    return frame.astype(dict.fromkeys(nominal, "category")).set_axis(names, axis=1)


def _unquoted(cell: str) -> str | None:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        escapes = {"n": "\n", "t": "\t", "r": "\n"}
        return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), cell[1:-1])
    return None if cell == "?" else cell
