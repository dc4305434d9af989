"""Writes a table as comma-separated UTF-8, or as Parquet. A file is either whole or as it was."""

import sys
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..atomic import atomically

# Texts that lose nothing as numbers: no leading zeros, and no more digits than a float holds.
_NUMBERS = {
    pa.int64(): r"^(0|-?[1-9]\d{0,14})$",
    pa.float64(): r"^-?(0|[1-9]\d{0,14})(\.\d{1,17})?$",
}


def write_table(frame: pd.DataFrame, file: Path | None) -> None:
    write_batches([frame], file)


def write_batches(
    frames: Iterable[pd.DataFrame], file: Path | None, untyped: Container[str] = ()
) -> None:
    """Parquet if the name says so, and otherwise CSV; to standard output if `file` is None.

    In Parquet, an `untyped` column of text becomes numbers if all its cells are plainly so.
    """
    if file is not None and file.suffix.lower() == ".parquet":
        return _write_parquet(frames, file, untyped)
    with _opened(file) as write:
        for at, frame in enumerate(frames):
            text = frame.to_csv(index=False, header=not at, lineterminator="\n")
            write(text.encode(errors="replace"))


@contextmanager
def _opened(file: Path | None) -> Iterator[Callable[[bytes], object]]:
    if file is not None:
        # A link may be /dev/stdout, whose file must not be replaced.
        with file.open("wb") if file.is_symlink() else atomically(file) as stream:
            yield stream.write
        return
    sys.stdout.flush()
    past_the_locale = getattr(sys.stdout, "buffer", None)
    yield past_the_locale.write if past_the_locale else lambda data: sys.stdout.write(data.decode())
    sys.stdout.flush()


def _write_parquet(frames: Iterable[pd.DataFrame], file: Path, untyped: Container[str]) -> None:
    """Batches wait on disk, since a column's type is known only after the last."""
    from pyarrow import feather, parquet

    with tempfile.TemporaryDirectory(prefix="spio-") as folder:
        parts, types = [], dict[str, set[pa.DataType]]()
        for at, frame in enumerate(frames):
            columns = {name: _array(cells, name in untyped) for name, cells in frame.items()}
            for name, cells in columns.items():
                found = _narrowest(cells) if name in untyped else cells.type
                types.setdefault(name, set()).add(found)
            parts.append(Path(folder, str(at)))
            feather.write_feather(pa.table(columns), parts[-1])
        schema = pa.schema({name: _widest(found) for name, found in types.items()})
        with atomically(file) as stream, parquet.ParquetWriter(stream, schema) as writer:
            for part in parts:
                writer.write_table(feather.read_table(part, memory_map=False).cast(schema))


def _array(cells: pd.Series, untyped: bool) -> pa.Array:
    cells = cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    try:
        return pa.array(cells.where(cells != "") if untyped else cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text, as a workbook has them
        return pa.array(cells.map(str, na_action="ignore"), from_pandas=True)


def _narrowest(texts: pa.Array) -> pa.DataType:
    from pyarrow import compute

    if texts.null_count == len(texts):
        return pa.null()
    for kind, pattern in _NUMBERS.items():
        if compute.all(compute.match_substring_regex(texts.cast(pa.string()), pattern)).as_py():
            return kind
    return pa.string()


def _widest(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    if len(types) == 1:
        return types.pop()
    return pa.float64() if types == {pa.int64(), pa.float64()} else pa.string()
