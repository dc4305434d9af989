"""A feature plan as data: which steps it has, and on which columns. It writes the plan's code."""

from dataclasses import dataclass, fields
from typing import Any, Self

from spio.modules.template import join, literal


@dataclass(frozen=True)
class Design:
    ideas: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    parts: tuple[tuple[str, tuple[str, str, str]], ...] = ()
    amounts: tuple[str, ...] = ()
    texts: tuple[tuple[str, int], ...] = ()  # a column, and how many topics
    counted: tuple[str, ...] = ()
    grouped: tuple[str, ...] = ()
    averaged: tuple[str, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()
    context: tuple[str, ...] = ()
    formulas: tuple[int, ...] = ()
    strongest: tuple[int, ...] = ()

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(
            *(tuple(dict.fromkeys(getattr(self, name) + getattr(other, name))) for name in names)
        )

    def code(self) -> str:
        imports, calls, constants = [], [], {}

        def step(wanted: object, module: str, call: str, **values: Any) -> None:
            if wanted:
                imports.append(f"from .{module} import {call.lstrip('*(').partition('(')[0]}")
                calls.append(f"        {call},")
                constants.update(values)

        step(self.dates, "dates", "DateParts(DATES)", DATES=list(self.dates))
        step(self.parts, "strings", "StringParts(PARTS)", PARTS=dict(self.parts))
        step(self.amounts, "totals", "RowTotals(AMOUNTS)", AMOUNTS=list(self.amounts))
        step(self.formulas, "arithmetic", f"Arithmetic({max(self.formulas, default=0)}, task)")
        step(self.counted, "groups", "GroupStatistics(COUNTED, [])", COUNTED=list(self.counted))
        groups = {"GROUPED": list(self.grouped), "AVERAGED": list(self.averaged)}
        step(self.grouped, "groups", "GroupStatistics(GROUPED, AVERAGED)", **groups)
        effects = {"KEYS": [list(key) for key in self.keys], "CONTEXT": list(self.context)}
        step(self.keys, "effects", "TargetEffects(KEYS, CONTEXT, task)", **effects)
        texts = "*(TextFeatures(column, topics, task) for column, topics in TOPICS.items())"
        step(self.texts, "text", texts, TOPICS=dict(self.texts))
        step(True, "sparse_labels", "DropSparseLabels()")
        strongest = f"KeepStrongest({min(self.strongest, default=0)}, task)"
        step(self.strongest, "..common.plans.screen", strongest)
        summary = ", ".join(self.ideas).replace("_", " ")
        lines = [
            f'"""Features: {summary}. `build`, at the end, lists the steps."""',
            "from typing import Any",
            "from sklearn.pipeline import Pipeline, make_pipeline",
            *imports,
            *(literal(name, value) for name, value in constants.items()),
            "def build(task: Any) -> Pipeline:",
            "    return make_pipeline(",
            *calls,
            "    )",
        ]
        return join("\n".join(lines), "feature_engineering/plans")
