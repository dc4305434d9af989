"""Features worth trying, read from the table's profile and from what the best model so far uses.

The thresholds only decide what is worth a race. They were set by hand, and not measured singly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

from spio.modules.feature_engineering import cell_ideas, related_ideas, text_ideas
from spio.modules.feature_engineering.columns import MANY, Columns, Proposal
from spio.modules.feature_engineering.patterns import parts_of
from spio.runtime.phrases import counted

_MOST_KEYS = 10


@dataclass(frozen=True)
class Idea:
    name: str  # of its template in plans/
    propose: Callable[[Columns], Proposal | None]  # None where the table does not call for it
    likely: bool = False  # it seldom fails to help, so it is tried however short the time
    presumed: bool = False  # as in a plan
    selects: bool = False
    shared: bool = False
    template: str = ""  # if it is another idea's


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
            if part.distinct > 2 * MANY and part.repeated > 0.15:
                keys.append(part.name)
    keys += [column.name for column in columns.entities if column.kind == "numeric"]
    keys = keys[:_MOST_KEYS]
    reasons = [
        (dates, "dates have calendar fields and cycles"),
        (parts, f"structured strings split into {counted(len(parts), 'part')}"),
        (
            keys,
            f"{counted(len(keys), 'many-valued column')} can be target-encoded",
        ),
    ]
    found = "; ".join(reason for wanted, reason in reasons if wanted)
    values = {"DATES": dates, "PARTS": parts, **columns.grouping(keys)}
    return Proposal(f"In this table, {found}.", values) if found else None


def _trend(columns: Columns) -> Proposal | None:
    context = columns.context
    timed = any(c.name == context.time_column for c in columns.of("date", "numeric"))
    wanted = timed and context.task.kind == "regression"
    return Proposal(constants={"TIME": context.time_column}) if wanted else None


def _crosses(columns: Columns) -> Proposal | None:
    rows = len(columns.sample)
    keys = [
        c for c in columns.of("categorical", "boolean", "date", "numeric") if c.distinct <= rows / 6
    ]
    keys += [column for column in columns.entities if column not in keys]
    keys.sort(key=lambda column: -columns.gain(column.name))
    if len(keys) < 2 or columns.context.rows < 500:
        return None
    names = [column.name for column in keys[:12]]
    return Proposal(constants={"COLUMNS": names, "COVARIATES": columns.plain[:16]})


def _crosses_of_labels(columns: Columns) -> Proposal | None:
    return _crosses(columns) if columns.entities else None


def _contrasts(columns: Columns) -> Proposal | None:
    numbers = {c.name: c.stats for c in columns.of("numeric")[:12] if c.distinct > 30}
    alike = columns.sample[list(numbers)].iloc[:2000].rank().corr()
    pairs = [(a, b) for a, b in combinations(numbers, 2) if 0.8 < alike[a][b] < 0.99999]
    ratios, differences = [], []
    for a, b in sorted(pairs, key=lambda pair: -alike[pair[0]][pair[1]])[:5]:
        first, second = numbers[a], numbers[b]
        if min(first["min"], second["min"]) >= 0 and min(first["skew"], second["skew"]) > 0.5:
            ratios.append([a, b])
        elif 0.5 < first["std"] / second["std"] < 2:
            differences.append([a, b])
    values = {"RATIOS": ratios, "DIFFERENCES": differences}
    return Proposal(constants=values) if ratios or differences else None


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
    why = f"Exact values repeat in {counted(len(keys), 'strong column')}, and may act as labels."
    return Proposal(why, columns.grouping(keys))


def _pairs(columns: Columns) -> Proposal | None:
    """Only for labels with many values: trees find other pairs by themselves."""
    context = columns.context
    labels = [c.name for c in columns.labels[:9] if c.distinct <= len(columns.sample) / 2]
    leading = sum(share for name, share in columns.gains.items() if name.startswith(tuple(labels)))
    if len(labels) < 2 or context.rows < 600 or not (leading > 0.5 or context.can_gamble()):
        return None
    pairs = sorted(combinations(labels, 2), key=lambda pair: labels.index(pair[1]))
    pairs = pairs[: (36 if leading > 0.5 else 6) // min(8, max(1, len(context.task.classes) - 1))]
    why = f"{counted(len(pairs), 'pair')} of many-valued labels may act together."
    alone = [[name] for name in labels if name not in columns.grouped_by]
    return Proposal(why, {"PAIRS": [*alone, *map(list, pairs)]}) if pairs else None


def _group_means(columns: Columns) -> Proposal | None:
    def gain(key: str) -> float:
        return sum(share for name, share in columns.gains.items() if name.startswith(key))

    if columns.context.time_column:  # a training row would be shown later ones
        return None
    keys = sorted(columns.grouped_by, key=gain, reverse=True)[:3]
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


IDEAS = [  # in the order of trying; crosses are likely only on some tables
    Idea("related", related_ideas.related, likely=True, presumed=True, shared=True),
    Idea("more_related", related_ideas.more_related, likely=True, template="related", shared=True),
    Idea("trend", _trend, likely=True),
    Idea("quantities", cell_ideas.quantities, likely=True, presumed=True, shared=True),
    Idea("clocks", cell_ideas.clocks, likely=True, presumed=True, shared=True),
    Idea("contrasts", _contrasts, likely=True, shared=True),
    Idea("history", cell_ideas.history, likely=True, shared=True),
    Idea("embeddings", text_ideas.embeddings, likely=True, presumed=True, shared=True),
    Idea("structure", _structure, likely=True, shared=True),
    Idea("text", text_ideas.text, likely=True, shared=True),
    Idea("crosses", _crosses_of_labels, likely=True),
    Idea("linear", text_ideas.linear, likely=True, shared=True),
    Idea("places", cell_ideas.places, likely=True, presumed=True),
    Idea("lists", cell_ideas.lists, shared=True),
    Idea("totals", _totals, shared=True),
    Idea("arithmetic", _arithmetic),
    Idea("repeated_values", _repeated_values, shared=True),
    Idea("pairs", _pairs, likely=True, shared=True),
    Idea("crosses", _crosses),
    Idea("group_means", _group_means, shared=True),
    Idea("selection", _selection, selects=True),
]
