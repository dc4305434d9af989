"""What an idea is shown of the table, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from spio.core.task import ColumnProfile
from spio.data.identifiers import named_as_entity
from spio.modules.agent import Context
from spio.runtime.source import declared

MANY = 15  # levels, from which a category is better summarised than split on
_NARROW = 150  # columns; past that, screening may give each fold other ones
_READERS = ("quantities", "clocks", "contrasts")


@dataclass(frozen=True)
class Proposal:
    why: str = ""  # by default, the template's docstring
    constants: dict[str, Any] = field(default_factory=dict)  # for the template


class Columns:
    """The table's columns that preprocessing passes on unchanged, the most useful first."""

    def __init__(self, context: Context) -> None:
        self.context, self.gains, self.sample = context, context.features, context.profile.sample
        self._made = {n: share for n, share in self.gains.items() if n not in context.task.columns}
        scored = context.evidence.score_of(context.base)
        self._outputs = scored.outputs if scored else {}
        passed = self._outputs.get("preprocessing", {})
        if len(context.task.columns) > _NARROW >= len(passed):
            passed = {}
        dtypes = self.sample.dtypes
        usable = [
            column
            for column in context.profile.columns
            if (facts := passed.get(column.name))
            and facts["dtype"] == str(dtypes[column.name])
            and facts["distinct"] > 1
        ]
        self._columns = sorted(usable, key=lambda column: -self.gain(column.name))

    def gain(self, name: str) -> float:
        """Its share of the model's gain, with that of the features that are named after it."""
        made = (share for new, share in self._made.items() if new.startswith(f"{name} "))
        return self.gains.get(name, 0) + sum(made)

    def of(self, *kinds: str) -> list[ColumnProfile]:
        return [column for column in self._columns if column.kind in kinds and column.distinct]

    def cells(self, name: str, most: int = 1500) -> list[str]:
        """From all over a column of text, without its blanks."""
        cells = self.sample[name].dropna()
        return list(cells.iloc[:: len(cells) // most + 1])

    @property
    def written(self) -> list[ColumnProfile]:
        """Those that hold text of any kind."""
        return self.of("categorical", "text", "identifier")

    @property
    def labels(self) -> list[ColumnProfile]:
        """Those with many values, unless the stack has read them as numbers."""
        read = self.read
        return [c for c in self.written if c.distinct > MANY and f"{c.name} as number" not in read]

    @property
    def entities(self) -> list[ColumnProfile]:
        """Labels, and numbers that are named as identifiers, whose values recur."""
        numbers = [c for c in self.of("numeric") if named_as_entity(c.name) and c.distinct > MANY]
        rows, seen = self.context.profile.rows, len(self.sample)
        return [
            column
            for column in (*numbers, *self.labels)
            if (1 - column.missing - column.distinct / seen) * rows / seen > 0.05
        ]

    @property
    def read(self) -> list[str]:
        """The numbers that the stack has read out of cells. No label went into them."""
        found, before = [], {}
        for step, plan in self.context.base.steps.items():
            after = self._outputs.get(step, {})
            if plan.source == "builtin" and plan.name in _READERS:
                found += [name for name in after if name not in before]
            before = dict(after)
        return found

    @property
    def grouped_by(self) -> list[str]:
        """The columns, new ones too, by which the stack's built-in plans have grouped the rows."""
        plans = (plan for plan in self.context.base.stack if plan.source == "builtin")
        return [key for plan in plans for key in declared(plan.code).get("KEYS", ())]

    @property
    def plain(self) -> list[str]:
        """What a quick model can use as it is: numbers, dates and labels with few values."""
        columns = self.of("numeric", "boolean", "categorical", "date")
        names = [c.name for c in columns if c.kind != "categorical" or c.distinct <= MANY]
        return sorted([*names, *self.read], key=lambda name: -self.gain(name))

    def grouping(self, keys: list[str]) -> dict[str, list[str]]:
        """A template's constants. In order of time, a count would show a row its key's future."""
        counted = [] if self.context.time_column else keys
        return {"KEYS": keys, "COUNTED": counted, "COVARIATES": self.covariates(keys)}

    def covariates(self, keys: Sequence[str] = ()) -> list[str]:
        """The columns that the target effects of `keys` should allow for."""
        dates = [column.name for column in self.of("date")]
        return [name for name in self.plain if name not in (*keys, *dates)][:10] + self.grouped_by
