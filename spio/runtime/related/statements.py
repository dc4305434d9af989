"""The one statement that computes a table's features, for DuckDB or for Spark.

Point in time is kept here and nowhere else: every table that has a time is joined on its `moment`
being strictly before the main row's. A feature's own SQL only ever reads the result, `pairs`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from .features import AGE, RANK, Feature, read_feature
from .links import NO_TIME, Links

_DAY = 86_400

Needs = dict[int | None, set[str]]  # fields, by link; None is the main table


@dataclass(frozen=True)
class Statement:
    """It gives a row for each distinct `link` and `moment` of the main table, with f0, f1..."""

    links: Links
    table: int
    features: Mapping[str, Feature]

    @property
    def anchors(self) -> dict[str, str]:
        """The main table's fields that its result is joined on, by the result's names for them."""
        key = {"link": f"to_{self.links.chain(self.table)[0]}"}
        return key | ({"moment": "moment"} if self.links.time else {})

    @property
    def needs(self) -> Needs:
        needs: Needs = {None: set(self.anchors.values())}
        for at in self.links.chain(self.table):
            link = self.links.tables[at]
            needs[at] = {"link", *["moment"] * bool(link.time)}
            needs[at] |= {c.partition("_")[2] for c in self._columns if c.startswith(f"t{at}_")}
            needs[link.parent].add(f"to_{at}")
        return needs

    def sql(self, dialect: str, prefix: str = "") -> str:
        """The tables' names begin with `prefix`. Features of one WHERE share a pass."""
        groups: dict[str, dict[str, str]] = {}  # by condition: each aggregate's name

        def pulled(node: Any, condition: str) -> Any:
            if not isinstance(node, exp.AggFunc):
                return node
            group = groups.setdefault(condition, {})
            name = group.setdefault(node.sql(dialect), f"a{len(group)}")
            column = exp.column(name, f"w{list(groups).index(condition)}")
            counts = isinstance(node, exp.Count)
            return exp.cast(exp.func("COALESCE", column, "0"), "double") if counts else column

        values = [
            f.value.transform(pulled, f.rows.sql(dialect) if f.rows else "TRUE").sql(dialect)
            for f in self.features.values()
        ]
        by = ", ".join(self.anchors)
        anchors = ", ".join(f"{field} AS {name}" for name, field in self.anchors.items())
        parts = [
            f"m AS (SELECT DISTINCT {anchors} FROM {prefix}main)",
            f"pairs AS {'MATERIALIZED ' * (dialect == 'duckdb')}({self._pairs(prefix)})",
        ]
        for at, (condition, group) in enumerate(groups.items()):
            listed = ", ".join(f"{sql} AS {name}" for sql, name in group.items())
            parts.append(
                f"w{at} AS (SELECT {by}, {listed} FROM pairs WHERE {condition} GROUP BY {by})"
            )
        named = ", ".join(f"{sql} AS f{at}" for at, sql in enumerate(values))
        joins = " ".join(f"LEFT JOIN w{at} USING ({by})" for at in range(len(groups)))
        return f"WITH {', '.join(parts)} SELECT {by}, {named} FROM m {joins}"

    @property
    def _columns(self) -> list[str]:
        return sorted({name for feature in self.features.values() for name in feature.columns})

    def _pairs(self, prefix: str) -> str:
        """Each main row beside each related row that it may see."""
        links, chain = self.links, self.links.chain(self.table)
        unit, timed = _DAY if links.dated else 1, [at for at in chain if links.tables[at].time]
        source, joins = "m", []
        for at in chain:
            link = links.tables[at]
            parent = "m.link" if link.parent is None else f"t{link.parent}.to_{at}"
            tests = [f"t{at}.link = {parent}", *[f"t{at}.moment < m.moment"] * (at in timed)]
            joins.append(f"JOIN {self._rows(at, prefix)} t{at} ON {' AND '.join(tests)}")
        span = 1.001 * unit * max(feature.horizon for feature in self.features.values())
        if timed and 0.001 < span < math.inf:
            # Rows meet only those of their own period and the last, however many a key has.
            length = f"CAST({span!r} AS DOUBLE)"
            periods = (
                f"SELECT *, FLOOR(moment / {length}) - {back} AS period FROM m" for back in "01"
            )
            source = f"({' UNION ALL '.join(periods)}) m"
            joins[chain.index(timed[-1])] += (
                f" AND FLOOR(t{timed[-1]}.moment / {length}) = m.period"
                f" AND t{timed[-1]}.moment >= m.moment - {length}"
            )
        selected = [f"m.{name}" for name in self.anchors]
        for name in self._columns:
            if name == AGE:
                value = f"(m.moment - t{timed[-1]}.moment) / {unit}"
            elif name == RANK:  # rows of one moment share a rank, so their order never matters
                order = f"ORDER BY t{timed[-1]}.moment DESC"
                value = f"DENSE_RANK() OVER (PARTITION BY m.link, m.moment {order})"
            else:
                value, (table, field) = name.replace("_", "."), name[1:].split("_c")
                if links.tables[int(table)].columns[int(field)].kind == "date":
                    now = f"NULLIF(m.moment, {NO_TIME})" if links.dated else "0"
                    value = f"({value} - {now}) / {_DAY}"
            selected.append(f"{value} AS {name}")
        return f"SELECT {', '.join(selected)} FROM {source} {' '.join(joins)}"

    def _rows(self, at: int, prefix: str) -> str:
        """A lookup's repeated keys become one row, so that they multiply nothing."""
        if not self.links.tables[at].lookup:
            return f"{prefix}t{at}"
        merged = [
            f"{'MAX' if self.links.is_text(at, field) else 'AVG'}({field}) AS {field}"
            for field in sorted(self.needs[at] - {"link"})
        ]
        return f"(SELECT {', '.join(['link', *merged])} FROM {prefix}t{at} GROUP BY link)"


def statements(links: Links, queries: Mapping[str, str]) -> list[Statement]:
    """Raises PlanError."""
    tables: dict[int, dict[str, Feature]] = {}
    for name, sql in queries.items():
        feature = read_feature(sql, links)
        tables.setdefault(feature.table, {})[name] = feature
    return [Statement(links, table, features) for table, features in tables.items()]


def needs_of(every: list[Statement]) -> Needs:
    needs: Needs = {}
    for statement in every:
        for table, fields in statement.needs.items():
            needs.setdefault(table, set()).update(fields)
    return needs
