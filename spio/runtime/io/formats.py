"""Tables that are not delimited text: Parquet, Feather, workbooks and JSON."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from ..errors import InputError
from ..phrases import listed, quoted
from .delimited import Grid
from .layout import above_header, find_header
from .names import name_key
from .options import Hints, ReadOptions

_PARTS = ("part*.parquet", "data_*.parquet", "*=*/")  # as Spark, pyarrow and DuckDB name them
_DEEPEST = 100  # levels of JSON
_NOT_SPACE = re.compile(r"\S")


@contextmanager
def reading(name: str, form: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(f"Reading {name} needs another package. {error}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{name} is not a readable {form} file ({reason}).") from None


def read_arrow(data: bytes, name: str) -> pd.DataFrame:
    """Parquet or Feather."""
    feather = data.startswith(b"ARROW1")
    with reading(name, "Feather" if feather else "Parquet"):
        read = pd.read_feather if feather else pd.read_parquet
        # NumPy's dtypes would round the long integers of a column that has a blank.
        return unindexed(read(io.BytesIO(data), dtype_backend="pyarrow"))


def read_folder(folder: Path, name: str) -> pd.DataFrame:
    """Parquet parts. A subfolder such as `zip=007` adds a column, whose cells stay as written."""
    if (parts := open_parquet(folder)) is None:
        raise InputError(f"{name} is a folder. Give the path of a table in it.")
    with reading(name, "Parquet"):
        table, stored = parts.to_table(), next(parts.get_fragments()).physical_schema.names
        frame = unindexed(table.select(stored).to_pandas(types_mapper=pd.ArrowDtype))
        keys = [key for key in table.column_names if key not in stored]
        return frame.assign(**{key: table[key].to_pandas() for key in keys})


def open_parquet(path: Path) -> Any:
    """A file or a folder of parts as an Arrow dataset, unread. None if it is not Parquet."""
    from pyarrow import dataset, schema

    with reading(str(path), "Parquet"):
        if path.is_file():
            with path.open("rb") as file:
                return dataset.dataset(path) if file.read(5) == b"PAR1\x15" else None
        if not (
            path.is_dir() and (path.suffix == ".parquet" or any(any(path.glob(p)) for p in _PARTS))
        ):
            return None
        plain = dataset.dataset(path)
        stored, above = plain.schema.names, Path(plain.files[0]).parent.relative_to(path).parts
        found = [unquote(part.partition("=")[0]) for part in above if "=" in part]
        keys = schema([(key, "string") for key in found if key not in stored])
        return dataset.dataset(path, partitioning=dataset.partitioning(keys, flavor="hive"))


def unindexed(frame: pd.DataFrame) -> pd.DataFrame:
    named = all(level is not None and level not in frame for level in frame.index.names)
    return frame.reset_index(drop=not named)


def read_workbook(data: bytes, name: str, options: ReadOptions, hints: Hints) -> Grid:
    """The sheet that is asked for, or the visible one that has most of the expected columns."""
    with reading(name, "Excel"):
        from python_calamine import SheetVisibleEnum

        book = pd.ExcelFile(io.BytesIO(data), engine="calamine")
        sheets = book.sheet_names
        if options.sheet is not None and options.sheet not in sheets:
            raise InputError(f"{name} has no sheet {options.sheet!r}, only {listed(sheets)}.")
        shown = {s.name for s in book.book.sheets_metadata if s.visible == SheetVisibleEnum.Visible}

        def parse(sheet: str, rows: int | None = None) -> pd.DataFrame:
            return pd.read_excel(
                book, sheet, header=None, dtype=object, na_filter=False, nrows=rows
            )

        def merit(sheet: str) -> tuple[bool, int, bool]:
            cells = set(map(str, parse(sheet, 30).to_numpy().ravel())) - {""}
            return sheet in shown, _expected(cells, hints), bool(cells)

        sheet = options.sheet or (max(sheets, key=merit) if len(sheets) > 1 else sheets[0])
        cells = parse(sheet)
    notes = []
    if len(sheets) > 1 and options.sheet is None:
        notes.append(f"Read the sheet {quoted(sheet)} of {name}. For another, set data.sheet.")
    return _grid(cells, name, options, hints, notes)


def _expected(cells: Iterable[Any], hints: Hints) -> int:
    """How many of the expected columns these cells name."""
    return len({name_key(str(cell)) for cell in cells} & set(map(name_key, hints.names)))


def _grid(
    cells: pd.DataFrame, name: str, options: ReadOptions, hints: Hints, notes: list[str]
) -> Grid:
    """Finds the header among rows of typed cells."""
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
    """Also below a comment or a code fence, so that the error names that line."""
    return bool(re.match(rb'\s*((//|```).*\s+)?(\{\s*"|\[\s*(\{\s*"|[\["]))', data))


def read_json(
    data: bytes, name: str, options: ReadOptions, hints: Hints, notes: list[str]
) -> Grid | pd.DataFrame:
    """Each row is an object or an array. Nested objects become columns such as `a.b`."""
    try:
        rows = _json_values(data.decode())
        if len(rows) == 1 and isinstance(rows[0], dict):
            rows = _unwrapped(rows[0], name, hints, notes)
        elif all(map(_holds_rows, rows)):
            rows = [row for array in rows for row in array]
        if all(isinstance(row, dict) for row in rows):
            records = [{key: _cell(value) for key, value in _flat(row)} for row in rows]
            return _typed(pd.DataFrame(records, dtype=object))
        if all(isinstance(row, list) for row in rows):
            cells = pd.DataFrame([list(map(_cell, row)) for row in rows], dtype=object)
            return _grid(cells, name, options, hints, [])
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno:,} of {name} is not JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply: the limit is {_DEEPEST} levels.") from None
    raise InputError(f"{name} must hold one JSON object for each row, or one array for each.")


def _json_values(text: str) -> list[Any]:
    """One after another, whether or not each keeps to its line."""
    values, position, decoder = [], 0, json.JSONDecoder()
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        values.append(value)
    return values


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _unwrapped(whole: dict[str, Any], name: str, hints: Hints, notes: list[str]) -> list[Any]:
    """The rows in an object such as `{"count": 2, "results": [...]}`, unless it is itself a row."""
    entries = dict(_flat(whole))
    arrays = {key: value for key, value in entries.items() if _holds_rows(value)}
    if arrays:
        key = max(arrays, key=lambda key: (_expected(arrays[key][0], hints), len(arrays[key])))
        rows = arrays[key]
        if isinstance(rows[0], list) and isinstance(whole.get("columns"), list):
            rows = [whole["columns"], *rows]  # as pandas writes with orient="split"
        if _expected(rows[0], hints) >= _expected(entries, hints):
            notes.append(f"Read the rows under {quoted(key)} in {name}, and nothing beside them.")
            return list(rows)
    if all(isinstance(value, dict | list) for value in whole.values()):
        raise InputError(
            f"{name} holds one JSON object, not one for each row. Save it as JSON Lines; with "
            'pandas, to_json(orient="records", lines=True).'
        )
    return [whole]


def _flat(record: dict[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if len(path) >= _DEEPEST:
        raise RecursionError
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, (*path, key))
        else:
            yield ".".join((*path, key)), value


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else value
