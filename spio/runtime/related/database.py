"""Computes related features in DuckDB, which spills to disk what does not fit its memory."""

import re
import tempfile
import threading
import weakref
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from ..columns import TEXT_KINDS
from ..errors import PlanError
from ..io.options import Hints
from ..io.reading import RawTable
from ..memory import total_memory
from ..phrases import counted, quoted
from .declaration import feature_values
from .links import NO_TIME, Links
from .sources import RelatedSource, Tables
from .statements import Statement, needs_of, statements

_MEMORY = 2.5e9  # bytes, at most


class Database:
    def __init__(
        self, links: Links, threads: int | None = None, memory: float | None = None
    ) -> None:
        self.links, self.warnings = links, list[str]()
        self._spill = tempfile.TemporaryDirectory(prefix="spio-related-")
        limit = max(0.25e9, min(_MEMORY, (memory or total_memory()) / 3))
        config: dict[str, Any] = {
            "temp_directory": self._spill.name,
            "memory_limit": f"{limit:.0f}B",
        }
        self._connection = duckdb.connect(config=config | ({"threads": threads} if threads else {}))
        self._connection.execute(
            "SET enable_progress_bar = false; SET enable_external_access = false"
        )
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _close, self._connection, self._spill)

    def load(self, number: int, fields: Collection[str], batches: Iterable[RawTable]) -> None:
        link, verb, notes = self.links.tables[number], f"CREATE TABLE t{number} AS", list[str]()
        for raw in batches:
            more: list[str] = []
            batch = self.links.typed(number, sorted(fields), raw, more)
            self.query(f"{verb} FROM batch", batch=batch)
            verb, notes = f"INSERT INTO t{number}", notes or [*raw.warnings, *more]
        if link.of:  # the same rows as another link's
            return
        self.warnings += notes
        if link.time and (blank := self.value(f"SELECT count(*) - count(moment) FROM t{number}")):
            self.warnings.append(
                f"{quoted(link.name)} has {counted(blank, 'row')} with no time, which no row sees."
            )
        if link.lookup:
            distinct = f"SELECT DISTINCT * FROM t{number} WHERE link IS NOT NULL"
            if extra := self.value(f"SELECT count(*) - count(DISTINCT link) FROM ({distinct})"):
                self.warnings.append(
                    f"{quoted(link.name)} is a lookup, but has {counted(extra, 'more row')} than "
                    "keys. A key's rows were merged: numbers by their mean, and text by the last "
                    "in alphabetical order."
                )

    def matched(self, number: int, main: pa.Table) -> float:
        """The share of its parent's rows with a key that it has."""
        parent = self.links.tables[number].parent
        rows = f"{'main' if parent is None else f't{parent}'} WHERE to_{number} IS NOT NULL"
        found = f"to_{number} IN (SELECT link FROM t{number} WHERE link IS NOT NULL)"
        return float(self.value(f"SELECT coalesce(avg(({found})::INT), 0) FROM {rows}", main=main))

    def features(
        self, every: list[Statement], main: pa.Table, seconds: float = threading.TIMEOUT_MAX
    ) -> dict[str, Any]:
        """A column for each feature, with the rows of `main`. Raises PlanError."""
        main, columns = main.append_column("place", pa.array(np.arange(len(main)))), {}
        timer = threading.Timer(seconds, self._connection.interrupt)
        timer.start()
        try:
            for statement in every:
                on = " AND ".join(f"main.{own} = f.{n}" for n, own in statement.anchors.items())
                joined = f"main LEFT JOIN ({statement.sql('duckdb')}) f ON {on}"
                found = self.query(f"SELECT place, f.* FROM {joined}", main=main)
                order = np.argsort(found["place"].to_numpy())
                for at, name in enumerate(statement.features):
                    columns[name] = feature_values(found[f"f{at}"].to_pandas()).take(order)
        except duckdb.Error as error:
            if isinstance(error, duckdb.InterruptException) and timer.is_alive():
                raise KeyboardInterrupt from None
            why = re.sub("'.*'", "'...'", str(error).splitlines()[0])  # which may quote a cell
            raise PlanError("feature_engineering", f"{type(error).__name__}: {why}") from None
        finally:
            timer.cancel()
        return columns

    def query(self, sql: str, **given: pa.Table) -> pa.Table:
        with self._lock:
            for name, table in given.items():
                self._connection.register(name, table)
            found = self._connection.sql(sql)
            return None if found is None else found.to_arrow_table()

    def value(self, sql: str, **given: pa.Table) -> Any:
        return self.query(sql, **given)[0][0].as_py()


def related_columns(
    links: Links, queries: Mapping[str, str], raw: RawTable, tables: Tables, notes: list[str]
) -> dict[str, Any]:
    """For new rows. Only the tables and the columns that these features use are read."""
    needs = needs_of(every := statements(links, queries))
    links.check_given(tables, needs)
    main = links.typed(None, sorted(needs.pop(None)), raw, notes)
    if links.time and (blank := int((main["moment"].to_numpy() == NO_TIME).sum())):
        notes.append(f"{counted(blank, 'row')} with no {quoted(links.time.name)} saw no history.")
    with closing(Database(links)) as database:
        for number, fields in sorted(needs.items(), key=lambda item: item[0] or 0):
            assert number is not None
            name, columns = links.tables[number].source, links.columns_of(number, fields)
            text = tuple(column.name for column in columns if column.kind in TEXT_KINDS)
            hints, source = Hints(tuple(column.name for column in columns), text), tables[name]
            source = source if isinstance(source, RelatedSource) else RelatedSource(source)
            database.load(number, fields, source.batches(name, hints, only=True))
            if not (links.tables[number].of or database.matched(number, main)):
                notes.append(f"No key matches a row of {quoted(name)}, so its features are blank.")
        notes += database.warnings
        return database.features(every, main)


def _close(connection: Any, spill: "tempfile.TemporaryDirectory[str]") -> None:
    connection.close()
    spill.cleanup()
