"""CSV and its relatives."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import InputError
from ..phrases import counted, quoted
from .cells import PLAIN_BLANKS, padded_twins
from .layout import above_header, find_header
from .names import name_key
from .numerals import is_number, shown_mark
from .options import MAX_COLUMNS, Hints, ReadOptions

_SEPARATORS = "\t;|,"  # where two fit equally, the one that is rarer inside cells comes first
_ONE_COLUMN = "\x1f"
_HEAD_LINES, _HEAD_BYTES = (60, 1000), 150_000
# What pandas reads without loss: no leading zeros, and no more whole digits than a float holds.
_PLAIN = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_WRAPPED = re.compile(rb'^"((?:[^"\n]|"")++)"$', re.MULTILINE)
_QUOTINGS: tuple[dict[str, Any], ...] = ({}, {"escapechar": "\\"}, {"quoting": csv.QUOTE_NONE})


@dataclass(frozen=True)
class Grid:
    """Cells in numbered columns, and the names that were above them."""

    frame: pd.DataFrame
    header: list[str]
    warnings: list[str]
    separator: str | None = None


@dataclass(frozen=True)
class Form:
    """What the first lines of a file show."""

    separator: str
    header: list[str]
    skip: int  # lines before the first row
    sample: list[list[str]]
    wrapped: bool
    notes: list[str]


def read_delimited(data: bytes, name: str, options: ReadOptions, hints: Hints) -> Grid:
    """Columns of plain numbers come back as numbers, and the others as they are written."""
    return read_body(data, find_form(data, name, options, hints), name, options, hints)


def find_form(data: bytes, name: str, options: ReadOptions, hints: Hints) -> Form:
    csv.field_size_limit(2**31 - 1)
    lines = _head(data, options.header or 0)
    if wrapped := _is_wrapped(lines):
        lines = _head(_unwrapped(data), options.header or 0)
    separator, skip = options.delimiter, max(0, (options.header or 0) - 1)
    if lines and (told := re.fullmatch(r'"?sep=([ -~\t])"?\W*', lines[0], re.IGNORECASE)):
        separator, skip = separator or told[1], skip or 1
    separator = separator or _separator(lines[skip:])
    rows, ends = _records(lines[skip:], separator)
    if options.header and not (rows and any(rows[0])):
        raise InputError(f"data.header={options.header}, but that line of {name} is empty.")
    place = 0 if options.header else None
    if options.header is None or not any(map(any, rows)):
        place = find_header(rows, hints.names, name)
    if place is None:
        header, sample, notes = [""] * max(map(len, rows)), rows, []
    else:
        header, sample, notes = rows[place], rows[place + 1 :], above_header(rows[:place], name)
        skip += ends[place]
    sample = [row for row in sample if any(row)]
    if len(header) > MAX_COLUMNS:
        raise too_wide(name, len(header))
    if _has_row_names(header, sample):
        header = ["", *header]
    return Form(separator, header, skip, sample, wrapped, notes)


def read_body(
    data: bytes,
    form: Form,
    name: str,
    options: ReadOptions,
    hints: Hints,
    above: int = 0,
    last: bool = True,
) -> Grid:
    """`data` is a stretch of the file, with so many lines `above` it."""
    separator, header = form.separator, form.header
    skip, notes = (0, []) if above else (form.skip, list(form.notes))
    body = b"".join((_unwrapped(data) if form.wrapped else data).split(b"\n", skip)[skip:])
    body = body.rstrip(b"\n") if last else body.removesuffix(b"\n")
    if separator == " ":
        body = re.sub(rb"(?m)^ +| +$", b"", body)
    if len(header) > 1 and last:
        body = _without_footer(body, separator, name, notes)
    quoting = _quoting(body, separator, header, above + skip + 1, name, notes)
    frame = _parse(body, separator, quoting, header, form.sample, options, hints)
    return Grid(frame, header, notes, separator)


def too_wide(name: str, width: int) -> InputError:
    return InputError(
        f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. If its rows and columns "
        "are swapped, transpose it; otherwise select columns first."
    )


def _head(data: bytes, beyond: int) -> list[str]:
    lines: list[str] = []
    stream, (least, most) = io.BytesIO(data), _HEAD_LINES
    for line in stream:
        lines.append(line.decode())
        if len(lines) - beyond >= (least if stream.tell() > _HEAD_BYTES else most):
            break
    return lines


def _is_wrapped(lines: list[str]) -> bool:
    """Excel opens another locale's CSV file as one column, and saves its lines as quoted cells."""
    wrapped = [line for line in lines[:100] if _WRAPPED.match(line.encode())]
    if not wrapped:
        return False
    inner = [_unwrapped(line.encode()).decode() for line in (lines[0], *wrapped)]
    widths = ({len(row) for row in _records(inner, mark)[0]} for mark in _SEPARATORS)
    return any(len(found) == 1 and min(found) > 2 for found in widths)


def _unwrapped(data: bytes) -> bytes:
    return _WRAPPED.sub(lambda line: line[1].replace(b'""', b'"'), data)


def _records(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the count of lines up to the end of each."""
    if separator == " ":
        lines = [line.strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [(row, reader.line_num) for row in reader]
    return [row for row, _ in records], [end for _, end in records]


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip()]
    lines = ([line for line in lines if not line.startswith("#")] or lines)[:100]
    one_name = len(lines) > 1 and not any(mark in lines[0] for mark in _SEPARATORS)
    if one_name and all(is_number(line.strip()) and " " not in line for line in lines[1:]):
        return _ONE_COLUMN  # whose commas are decimal marks
    fits = {separator: _fit(_records(lines, separator)[0]) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if fits[best] > 0.5:
        return best
    spaced = _records(lines, " ")[0]
    numbers = [is_number(cell) for row in spaced[1:] for cell in row]
    if (
        len({len(row) for row in spaced}) == 1
        and len(spaced[0]) > 1
        and 2 * sum(numbers) > len(numbers)
    ):
        return " "
    # Rows of uneven length, or else one column of text.
    return next((mark for mark in _SEPARATORS if lines and mark in lines[0]), _ONE_COLUMN)


def _fit(rows: list[list[str]]) -> float:
    """The share of rows that have the usual number of fields. A few titles count for little."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    titles = min(5, count - 1, next(place for place, row in enumerate(rows) if len(row) == width))
    # The half row tells many rows from one that an unclosed quotation mark has made of them.
    return count / (len(rows) + 0.5 - 0.9 * titles)


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table starts each row with a name, and gives that column no heading."""
    longer = len(header) > 1 and all(len(row) == len(header) + 1 for row in sample)
    distinct = len({row[0] for row in sample}) == len(sample) > 2
    named = _named(header) or len(header)
    return longer and distinct and any(row[named].strip() for row in sample)


def _named(header: list[str]) -> int:
    """The header's width without any separators at its end."""
    return max((place for place, cell in enumerate(header, 1) if cell.strip()), default=0)


def _without_footer(body: bytes, separator: str, name: str, notes: list[str]) -> bytes:
    end = len(body)
    for _ in range(10):
        start = body.rfind(b"\n", 0, end)
        line = body[start + 1 : end].decode()
        if start < 0 or separator in line or '"' in line or is_number(line.strip()):
            break
        end = start
        if line.strip():
            notes.append(f"Skipped the line {quoted(line)} at the end of {name}: it is not data.")
    return body[:end]


def _quoting(
    body: bytes, separator: str, header: list[str], first: int, name: str, notes: list[str]
) -> dict[str, Any]:
    """The first way of quoting under which the rows fit the header."""
    named, faults = _named(header), []
    for quoting in _QUOTINGS:
        if "escapechar" in quoting and b'\\"' not in body:
            continue
        try:
            short = _short_rows(body, separator, quoting, len(header), named, first)
        except csv.Error as fault:
            faults.append(fault)
            continue
        if short and quoting:
            continue
        if short:
            notes.append(
                f"{name} has {counted(len(short), 'row')} with fewer fields than the header's "
                f"{named}, first on line {short[0]:,}. The last columns are blank there."
            )
        return quoting
    raise InputError(f"In {name}, {faults[0]}")


def _short_rows(
    body: bytes, separator: str, quoting: dict[str, Any], width: int, named: int, first: int
) -> list[int]:
    """pandas would pad, cut or join such rows in silence. Only irregular lines are parsed."""
    mark = separator.encode()
    skeleton = body.translate(None, bytes(set(range(256)) - {*mark, *b'"\n'})).replace(b'""', b"")
    if skeleton == b"\n".join([mark * (width - 1)] * (skeleton.count(b"\n") + 1)):
        return []
    short = []
    dialect = {"delimiter": separator, "skipinitialspace": True, **quoting}
    lines = enumerate(io.BytesIO(body), first)

    def record(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        for _, more in lines:
            taken.append(more.decode())
            yield taken[-1]
        taken.append("")  # the file ended inside quotes

    for number, line in lines:
        if (line.count(mark) == width - 1 and not line.count(b'"') % 2) or not line.strip():
            continue
        taken = [line.decode()]
        fields = next(csv.reader(record(taken), **dialect))
        if len(taken) > 1 and not _is_one_record(taken, dialect, width):
            raise csv.Error(
                f"line {number:,} opens a quotation mark that is not closed. Remove it, or write "
                'it twice ("") inside a quoted cell.'
            )
        if any(field.strip() for field in fields[width:]):
            raise csv.Error(
                f"line {number:,} has {len(fields)} fields, but the header has {width}. Put "
                f"quotation marks around cells that hold {separator!r}, or set data.separator or "
                "data.header."
            )
        if len(fields) < named and any(fields):
            short.append(number)
    return short


def _is_one_record(lines: list[str], dialect: dict[str, Any], width: int) -> bool:
    if width > 2 and all(line.count(dialect["delimiter"]) == width - 1 for line in lines):
        return False
    try:
        return bool(
            list(csv.reader([re.sub('" +', '"', x) for x in lines], strict=True, **dialect))
        )
    except csv.Error:
        return False


def _parse(
    body: bytes,
    separator: str,
    quoting: dict[str, Any],
    header: list[str],
    sample: list[list[str]],
    options: ReadOptions,
    hints: Hints,
) -> pd.DataFrame:
    width, as_text = len(header), {name_key(column) for column in hints.text}
    seen = [{row[c] for row in sample if c < len(row)} - PLAIN_BLANKS for c in range(width)]
    plain = {
        place
        for place, cells in enumerate(seen)
        if all(map(_PLAIN.fullmatch, cells))
        and not (len(cells) < len(sample) / 2 and padded_twins(cells))
        and name_key(header[place].strip() or f"column_{place + 1}") not in as_text
    }
    text = b"\n".join(
        [separator.join(map(str, range(width))).encode(), body, b""][: 2 + bool(body)]
    )

    def read(columns: list[int], numbers: set[int]) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame: Any = pd.read_csv(
                io.BytesIO(text),
                sep=separator,
                usecols=columns,
                index_col=False,
                dtype={str(place): object for place in columns if place not in numbers} or None,
                low_memory=width < 200,  # joining chunks costs time for each column
                keep_default_na=False,
                na_values={str(place): list(PLAIN_BLANKS) for place in numbers},
                skipinitialspace=True,
                skip_blank_lines=width > 1,
                **quoting,
            )
        return frame.set_axis(columns, axis=1)

    frame = read(list(range(width)), plain)
    # Beside decimal commas, 1.000 is a thousand, unless the column shows otherwise.
    others = (shown_mark(list(seen[place])[:50]) for place in range(width) if place not in plain)
    commas = options.mark == "," or (options.mark is None and (separator == ";" or "," in others))
    kinds = [dtype.kind for dtype in frame.dtypes]
    again = [
        place
        for place in sorted(plain)
        if kinds[place] not in "if"
        or (kinds[place] == "f" and commas and (options.mark or not shown_mark(seen[place])))
    ]
    if again:
        frame = pd.concat([frame.drop(columns=again), read(again, set())], axis=1)
    return frame.sort_index(axis=1) if again else frame
