"""Features worth trying, read from the table's profile and from what the best model so far uses.

The thresholds only decide what is worth a race. They were set by hand, and not measured singly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from spio.core.profile import ColumnProfile
from spio.core.source import declared
from spio.data.kinds import WORD
from spio.modules.agent import Context
from spio.modules.feature_engineering.patterns import parts_of

_MANY = 15  # levels, from which a category is better summarised than split on
_MOST_KEYS = 10
_MOST_TEXT_BYTES_A_SECOND = 250_000  # of a fit's share of the budget
_NARROW = 150  # columns; past that, screening may give each fold other ones


class Columns:
    """The table's columns that preprocessing passes on unchanged, the most useful first."""

    def __init__(self, context: Context) -> None:
        self.context, self.gains, self.sample = context, context.features, context.profile.sample
        scored = context.evidence.score_of(context.base)
        passed = scored.outputs["preprocessing"] if scored else {}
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
        self._columns = sorted(usable, key=lambda column: -self.gains.get(column.name, 0))

    def of(self, *kinds: str) -> list[ColumnProfile]:
        return [column for column in self._columns if column.kind in kinds and column.distinct]

    @property
    def labels(self) -> list[ColumnProfile]:
        """Those with many values."""
        return [c for c in self.of("categorical", "text", "identifier") if c.distinct > _MANY]

    @property
    def counted(self) -> list[str]:
        """The columns, new ones too, by which the stack's built-in plans have grouped the rows."""
        plans = (plan for plan in self.context.base.stack if plan.source == "builtin")
        return [key for plan in plans for key in declared(plan.code).get("KEYS", ())]

    def covariates(self, keys: Sequence[str] = ()) -> list[str]:
        """The columns that the target effects of `keys` should allow for."""
        plain = self.of("numeric", "boolean", "categorical")
        few = (c.name for c in plain if c.kind != "categorical" or c.distinct <= _MANY)
        return [name for name in few if name not in keys][:10] + self.counted


@dataclass(frozen=True)
class Proposal:
    why: str = ""  # by default, the template's docstring
    constants: dict[str, Any] = field(default_factory=dict)  # for the template


@dataclass(frozen=True)
class Idea:
    name: str  # of its template in plans/
    propose: Callable[[Columns], Proposal | None]  # None where the table does not call for it
    likely: bool = False  # it seldom fails to help, so it is tried however short the time
    selects: bool = False


def given(*kinds: str) -> Callable[[Columns], Proposal | None]:
    """Proposes a template as it stands, if the table has a column of one of these kinds."""
    return lambda columns: Proposal() if columns.of(*kinds) else None


def _structure(columns: Columns) -> Proposal | None:
    dates, parts = [column.name for column in columns.of("date")[:8]], {}
    keys = [c.name for c in columns.of("date") if c.distinct < len(columns.sample) / 4]
    for column in columns.labels[:_MOST_KEYS]:
        cells = columns.sample[column.name]
        # A row of a sample seldom meets its twins, though in the whole table it may have several.
        twins = (1 - column.distinct / cells.count()) * columns.context.profile.rows / len(cells)
        if twins > 0.1:
            keys.append(column.name)
        for part in parts_of(column.name, cells):
            parts[part.name] = (column.name, part.pattern, part.kind)
            if part.distinct > 2 * _MANY and part.repeated > 0.15:
                keys.append(part.name)
    keys = keys[:_MOST_KEYS]
    reasons = [
        (dates, "dates have calendar fields and cycles"),
        (parts, f"structured strings split into {len(parts)} parts"),
        (keys, f"{len(keys)} many-valued columns can be summarised by count and by target"),
    ]
    found = "; ".join(reason for wanted, reason in reasons if wanted)
    values = {"DATES": dates, "PARTS": parts, "KEYS": keys, "COVARIATES": columns.covariates(keys)}
    return Proposal(f"In this table, {found}.", values) if found else None


def _trend(columns: Columns) -> Proposal | None:
    context = columns.context
    timed = any(c.name == context.time_column for c in columns.of("date", "numeric"))
    wanted = timed and context.task.kind == "regression"
    return Proposal(constants={"TIME": context.time_column}) if wanted else None


def _text(columns: Columns) -> Proposal | None:
    context, texts = columns.context, []
    allowed = _MOST_TEXT_BYTES_A_SECOND * context.time.pace
    for column in sorted(columns.labels, key=lambda column: column.kind != "text"):
        cells = columns.sample[column.name].dropna().iloc[:1000]
        words = sum(len(WORD.findall(cell[:2000])) for cell in cells) / max(1, len(cells))
        size = cells.str.len().mean() * context.rows * column.distinct / len(columns.sample)
        if (column.kind == "text" or words >= 2.5) and size <= allowed:
            texts.append((column.name, 16 if words > 8 else 8))
            allowed -= size
    why = f"{len(texts[:4])} columns hold words, and rows that share words may be alike."
    return Proposal(why, {"TOPICS": dict(texts[:4])}) if texts else None


def _totals(columns: Columns) -> Proposal | None:
    amounts = [
        column.name
        for column in columns.of("numeric")
        if column.distinct > 2 and column.stats["min"] == 0 and column.stats["zeros"] > 0.4
    ]
    if len(amounts) < 3 or sum(columns.gains.get(name, 0) for name in amounts) < 0.05:
        return None
    why = f"{len(amounts)} amounts are mostly zero, and may be shares of one total."
    return Proposal(why, {"AMOUNTS": amounts})


def _arithmetic(columns: Columns) -> Proposal | None:
    strong = [column for column in columns.of("numeric")[:12] if column.distinct > 4]
    share = sum(columns.gains.get(column.name, 0) for column in strong)
    if len(strong) < 2 or share < 0.15:
        return None
    why = (
        f"{len(strong)} quantities give {share:.0%} of the model's gain; their ratios, "
        "differences and products are screened against its errors."
    )
    return Proposal(why, {"COUNT": min(5, len(strong))})


def _repeated_values(columns: Columns) -> Proposal | None:
    keys = [
        c.name
        for c in columns.of("numeric")[:8]
        if 50 <= c.distinct <= len(columns.sample) / 5 and columns.gains.get(c.name, 0) > 0.01
    ][:4]
    context = columns.context
    if not keys or context.rows < 1500 or len(context.task.classes) > 2:  # each takes columns
        return None
    why = f"{len(keys)} strong columns repeat exact values, which may each stand for something."
    return Proposal(why, {"KEYS": keys, "COVARIATES": columns.covariates(keys)})


def _pairs(columns: Columns) -> Proposal | None:
    """Only for labels with many values: trees find other pairs by themselves."""
    context = columns.context
    labels = [c.name for c in columns.labels[:9] if c.distinct <= len(columns.sample) / 2]
    leading = sum(share for name, share in columns.gains.items() if name.startswith(tuple(labels)))
    if len(labels) < 2 or context.rows < 600 or not (leading > 0.5 or context.can_gamble()):
        return None
    pairs = sorted(combinations(labels, 2), key=lambda pair: labels.index(pair[1]))
    pairs = pairs[: (36 if leading > 0.5 else 6) // min(8, max(1, len(context.task.classes) - 1))]
    why = f"{len(pairs)} pairs of many-valued labels may act together."
    alone = [[name] for name in labels if name not in columns.counted]
    return Proposal(why, {"PAIRS": [*alone, *map(list, pairs)]}) if pairs else None


def _group_means(columns: Columns) -> Proposal | None:
    def gain(key: str) -> float:
        return sum(share for name, share in columns.gains.items() if name.startswith(key))

    keys = sorted(columns.counted, key=gain, reverse=True)[:3]
    values = [column.name for column in columns.of("numeric", "boolean")[:3]]
    why = "Groups of rows proved to matter, so a row is shown the averages of its groups."
    return Proposal(why, {"GROUPS": keys, "AVERAGED": values}) if keys and values else None


def _selection(columns: Columns) -> Proposal | None:
    gains = columns.gains.values()
    used = sum(share > 0.1 / len(gains) for share in gains)
    if len(gains) < 20 or used > 0.7 * len(gains):
        return None
    why = f"The model makes real use of only {used} of its {len(gains)} columns."
    return Proposal(why, {"COUNT": max(8, used)})


IDEAS = [  # in the order of trying
    Idea("trend", _trend, likely=True),
    Idea("structure", _structure, likely=True),
    Idea("text", _text, likely=True),
    Idea("totals", _totals),
    Idea("arithmetic", _arithmetic),
    Idea("repeated_values", _repeated_values),
    Idea("pairs", _pairs, likely=True),
    Idea("group_means", _group_means),
    Idea("selection", _selection, selects=True),
]
