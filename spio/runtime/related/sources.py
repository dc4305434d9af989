"""Reads a related table in batches. Parquet and large CSV files are never in memory whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..io.batches import joined
from ..io.formats import open_parquet
from ..io.names import match_names
from ..io.options import Hints, ReadOptions
from ..io.reading import RawTable, Source, read_table

BATCH_CELLS = 4_000_000
_LARGE_BYTES = 200e6  # of CSV, from which DuckDB reads it: it knows fewer of the odd forms


@dataclass(frozen=True)
class RelatedSource:
    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)

    def batches(self, name: str, hints: Hints, only: bool = False) -> Iterator[RawTable]:
        """At least one. With `only`, columns that the hints do not name may be left out."""
        if not isinstance(self.source, str | Path):
            yield replace(read_table(self.source, self.options, hints), name=f"the table {name!r}")
            return
        path = Path(self.source).expanduser()
        if (parts := self._parts(path, hints.names if only else None)) is None:
            yield read_table(self.source, self.options, hints)
            return
        try:
            for part in parts:
                frame = part.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
                raw = read_table(frame, self.options, hints)
                yield replace(raw, name=str(self.source))
        except (OSError, ValueError) as error:
            raise InputError(f"{self.source} cannot be read: {error}") from None

    def _parts(self, path: Path, wanted: Sequence[str] | None) -> Iterator[Any] | None:
        if (parquet := open_parquet(path)) is not None:
            names = parquet.schema.names
            names = list(match_names(wanted, names).values()) or names if wanted else names
            rows = BATCH_CELLS // len(names)
            scanner = parquet.scanner(
                names, batch_size=rows, batch_readahead=1, fragment_readahead=1
            )
            return joined(scanner.to_batches(), scanner.projected_schema, rows)
        plain = self.options == ReadOptions() and path.suffix in (".csv", ".tsv")
        if plain and path.is_file() and path.stat().st_size > _LARGE_BYTES:
            return _csv_parts(path)
        return None


Tables = Mapping[str, Source | RelatedSource]


def _csv_parts(path: Path) -> Iterator[Any]:
    import duckdb

    try:
        with duckdb.connect() as connection:
            table = connection.read_csv(str(path), all_varchar=True, header=True)
            rows = BATCH_CELLS // len(table.columns)
            reader = pa.RecordBatchReader.from_stream(table)
            yield from joined(reader, reader.schema, rows)
    except duckdb.Error as error:
        raise ValueError(
            f"{str(error).splitlines()[0]} Save so large a table as Parquet."
        ) from None
