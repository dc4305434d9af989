"""Reads a large table in batches: Parquet, and delimited text that is plain or compressed."""

import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from . import formats
from .delimited import find_form, read_body
from .options import Hints, ReadOptions
from .reading import RawTable, decoded, is_delimited, raw_table, read_table
from .unpacking import DAMAGE, STREAMS

BATCH_BYTES, BATCH_CELLS = 1 << 21, 300_000
_LEAST_ROWS = 1000  # each column of a batch has a fixed cost


def read_batches(
    path: Path, options: ReadOptions | None, hints: Hints, whole: bool = False
) -> Iterator[RawTable]:
    """The rows that `read_table` gives. Any other kind of file is one batch."""
    options, file = options or ReadOptions(), path.expanduser()
    if not whole and (parquet := formats.open_parquet(file)) is not None:
        batches = _parquet_batches(parquet, str(path), options, hints)
    else:
        batches = iter(()) if whole else _text_batches(file, str(path), options, hints)
    first = next(batches, None) or read_table(path, options, hints)
    yield first
    # What the first rows showed of decimal marks and dates holds for the rest.
    shown = {key: value for key, value in vars(first.spelling).items() if value is not None}
    for raw in batches:
        if len(raw.frame):
            yield replace(raw, spelling=replace(raw.spelling, **shown))


@dataclass
class BatchWarnings:
    """Each once, however many batches drew it."""

    _rows: int = 0
    _found: dict[str, list[tuple[str, int, int]]] = field(default_factory=dict)

    def add(self, texts: Iterable[str], rows: int) -> None:
        for text in texts:
            # Without its counts and examples, but with any column that it begins with.
            kind = re.sub(r"(?<!^Column )'[^']*'|(?<=\W)\d[\d,]*(?=\W)|:.*", "", text)
            found = self._found.setdefault(re.sub(r"(ie)?s\b|y\b", "", kind), [])
            found.append((text, self._rows + 1, self._rows + rows))
        self._rows += rows

    def texts(self) -> Iterator[str]:
        for found in self._found.values():
            text, first, last = found[0]
            if last - first + 1 == self._rows:
                yield from (text for text, _, _ in found)
            else:
                more = f", and the like holds up to row {found[-1][2]:,}" * (len(found) > 1)
                yield f"{text} That is among rows {first:,} to {last:,}{more}."


def joined(batches: Iterable[pa.RecordBatch], schema: pa.Schema, rows: int) -> Iterator[pa.Table]:
    """At least one. Each conversion has a fixed cost, and a file's row groups may be small."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        if sum(map(len, waiting)) >= rows:
            yield pa.Table.from_batches(waiting)
            waiting = []
        waiting.append(batch)
    yield pa.Table.from_batches(waiting, schema)


def _parquet_batches(
    parts: Any, name: str, options: ReadOptions, hints: Hints
) -> Iterator[RawTable]:
    from pyarrow import dataset, parquet

    rows = max(_LEAST_ROWS, BATCH_CELLS // max(1, len(parts.schema)))

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts.get_fragments():  # a scanner would hold whole row groups
            keys = dataset.get_partition_keys(part.partition_expression)
            file = parquet.ParquetFile(part.path, buffer_size=1 << 16, pre_buffer=False)
            for batch in file.iter_batches(rows, use_threads=False):
                absent = [
                    column for column in parts.schema.names if column not in batch.schema.names
                ]
                cells = {key: [keys.get(key)] * len(batch) for key in absent}
                cells |= dict(zip(batch.schema.names, batch.columns, strict=True))
                yield pa.RecordBatch.from_pydict(cells, parts.schema)

    with formats.reading(name, "Parquet"):
        for table in joined(batches(), parts.schema, rows) if parts.count_rows() > rows else ():
            frame = formats.unindexed(table.to_pandas(types_mapper=pd.ArrowDtype))
            yield replace(read_table(frame, options, hints), name=name)


def _text_batches(path: Path, name: str, options: ReadOptions, hints: Hints) -> Iterator[RawTable]:
    if not path.is_file():
        return
    with _opened(path) as stream:
        if not is_delimited(head := stream.read(BATCH_BYTES)) or not stream.peek(1):
            return
        head += b"".join(islice(stream, 2 * _LEAST_ROWS))
        text, encoding = decoded(head, name, options, hints, [])
        form = find_form(text, name, options, hints)
        blocks, line, names = _blocks(stream, head, form.separator), 0, None
        for block, following in pairwise(chain(blocks, [None])):
            notes: list[str] = []
            hints = replace(hints, encoding=encoding or hints.encoding) if line else hints
            text, encoding = decoded(block or b"", name, options, hints, notes)
            ends = not line, following is None
            grid = read_body(text, form, name, options, hints, line, last=ends[1])
            raw = raw_table(grid, name, options, hints, notes, encoding, ends)
            # A column with no name is there only if it has cells.
            names = raw.frame.columns if names is None else names
            yield replace(raw, frame=raw.frame.reindex(columns=names))
            line += text.count(b"\n")


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            unpack = next(
                (f for magic, f in STREAMS.items() if file.peek().startswith(magic)), None
            )
            yield io.BufferedReader(unpack(file)) if unpack else file
    except DAMAGE as error:
        raise InputError(f"{path} cannot be read or unpacked ({error}).") from None


def _blocks(stream: IO[bytes], block: bytes, separator: str) -> Iterator[bytes]:
    """Whole records. The last block is never so short that a footer could be all of it."""
    while block:
        tail = _open_cell(block, separator)
        while tail and (more := b"".join(stream.readlines(len(tail)))):
            block, tail = block + more, _open_cell(tail + more, separator)
        lines = list(islice(stream, _LEAST_ROWS))
        if len(lines) < _LEAST_ROWS:
            yield block + b"".join(lines)
            return
        yield block
        block = b"".join([*lines, stream.read(BATCH_BYTES), stream.readline()])


def _open_cell(block: bytes, separator: str) -> bytes:
    """The end of the block from a quotation mark that is not closed, under either way of escaping.

    >>> _open_cell(b'1,"a ""b"" c",5" nail\\n', ","), _open_cell(b'1,"a"\\n2,"b\\n', ",")
    (b'', b',"b\\n')
    """
    insides = [rb'(?:[^"]++|"")*+', *[rb'(?:[^"\\]++|\\.|"")*+'] * (b'\\"' in block)]
    for inside in insides if b'"' in block else ():
        pattern = rb'(?ms)(?:^|%b) *"%b("?)' % (re.escape(separator.encode()), inside)
        for last in deque(re.finditer(pattern, block), 1):
            if not last[1]:
                return block[last.start() :]
    return b""
