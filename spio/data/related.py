"""A fit's related tables: each feature is computed once, for all the main rows."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spio.core.profile import column_profile
from spio.core.task import RelatedProfile
from spio.runtime.io.reading import RawTable
from spio.runtime.related.database import Database
from spio.runtime.related.declaration import with_related
from spio.runtime.related.statements import statements
from spio.runtime.text import TEXT

_SAMPLE_ROWS = 20_000


class RelatedTables:
    def __init__(self, database: Database, main: pa.Table) -> None:
        self.links, self._database, self._main = database.links, database, main
        self.places = np.arange(len(main))  # of its main rows in the table as it was read
        self.seconds = threading.TIMEOUT_MAX  # after which a query is stopped
        self._known: dict[str, Any] = {}  # by SQL
        self._lock = threading.Lock()

    def columns(self, queries: Mapping[str, str], rows: np.ndarray) -> dict[str, Any]:
        """Raises PlanError."""
        with self._lock:
            new = {sql: sql for sql in queries.values() if sql not in self._known}
            self._known |= self.computed(new, self.places)
        at = np.searchsorted(self.places, rows)
        return {name: self._known[sql].take(at) for name, sql in queries.items()}

    def computed(self, queries: Mapping[str, str], rows: np.ndarray) -> dict[str, Any]:
        """For these rows alone, and not remembered."""
        main = self._main.take(np.searchsorted(self.places, rows))
        return self._database.features(statements(self.links, queries), main, self.seconds)

    def expect(self, raw: RawTable) -> np.ndarray:
        """Take in rows to predict, so that each pass serves them too. Gives their places."""
        main = self.links.typed(None, self._main.column_names, raw, [])
        places = self.places[-1] + 1 + np.arange(len(main))
        self._main, self.places = pa.concat_tables([self._main, main]), np.r_[self.places, places]
        return places

    def joined(self, queries: Mapping[str, str], raw: RawTable) -> RawTable:
        """Other main rows, with these features."""
        main = self.links.typed(None, self._main.column_names, raw, [])
        columns = self._database.features(statements(self.links, queries), main)
        return replace(raw, frame=with_related(raw.frame, columns))

    @cached_property
    def fingerprint(self) -> str:
        sums = (f"SELECT sum(hash(t{at})) FROM t{at}" for at in range(len(self.links.tables)))
        return repr([str(self._database.value(sql)) for sql in sums])

    @cached_property
    def profiles(self) -> tuple[RelatedProfile, ...]:
        profiles: list[RelatedProfile] = []
        for at, link in enumerate(self.links.tables):
            database, above = self._database, "main" if link.parent is None else f"t{link.parent}"
            rows = database.value(f"SELECT count(*) FROM t{at}")
            step = rows // _SAMPLE_ROWS + 1
            some = database.query(f"FROM t{at} WHERE hash(rowid) % {step} = 0 ORDER BY rowid")
            cells = {c.name: some[f"c{n}"].to_pandas() for n, c in enumerate(link.columns)}
            sample = pd.DataFrame(
                {n: c if c.dtype == float else c.astype(TEXT) for n, c in cells.items()}
            )
            counts = (
                f"(SELECT link, count(*) AS n FROM t{at} GROUP BY link) c ON c.link = p.to_{at}"
            )
            each = f"SELECT avg(coalesce(n, 0)) FROM {above} p LEFT JOIN {counts}"
            reach = database.value(each, main=self._main)
            reach *= 1 if link.parent is None else profiles[link.parent].reach
            columns = tuple(column_profile(c.name, c.kind, sample[c.name]) for c in link.columns)
            chain = [self.links.tables[number] for number in self.links.chain(at)]
            profiles.append(RelatedProfile(tuple(chain), rows, reach, columns, sample))
        return tuple(profiles)
