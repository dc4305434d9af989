"""Plans over related tables: many features are screened, and the best are raced a few at a time."""

from weakref import WeakKeyDictionary

import numpy as np

from spio.core.task import RelatedProfile
from spio.modules.agent import RelatedScreen
from spio.modules.feature_engineering.aggregates import Spans, features_of, name
from spio.modules.feature_engineering.columns import Columns, Proposal
from spio.runtime.phrases import counted, listed
from spio.runtime.related.declaration import related_in

_DAYS = (0.01, 0.04, 0.125, 0.25, 1, 3, 7, 14, 28, 56, 91, 182, 365, 730, 1461, 3652, 7305)
_UNITS = tuple(float(f"{digit}e{power}") for power in range(-2, 10) for digit in (1, 3))
_WINDOWS = 5
_LEAST_ROWS = 20_000  # that a horizon is set for, or the screen could afford too few

Ranking = tuple[list[tuple[str, str]], int]  # words and SQL, the best first; and of how many
_SCREENED = WeakKeyDictionary[RelatedScreen, Ranking]()


def related(columns: Columns) -> Proposal | None:
    """The best features that the stack does not have yet."""
    context = columns.context
    if context.related is None:
        return None
    if context.related not in _SCREENED:
        rows = context.profile.rows + context.other_rows
        _SCREENED[context.related] = _screened(context.related, rows, context.time.pairs)
    ranked, tried = _SCREENED[context.related]
    taken = {sql for plan in context.base.stack for sql in related_in(plan.code).values()}
    count = int(np.clip(context.rows / 300, 16, 32))
    chosen = dict(sorted([pair for pair in ranked if pair[1] not in taken][:count]))
    tables = (
        t.name for t in context.related.tables if any(n.startswith(f"{t.name}: ") for n in chosen)
    )
    why = f"{counted(len(chosen), 'feature')} from {listed(tables)}, screened from {tried:,}."
    return Proposal(why, {"RELATED_FEATURES": chosen}) if chosen else None


def more_related(columns: Columns) -> Proposal | None:
    won = any(plan.name == "related" for plan in columns.context.base.stack)
    return related(columns) if won else None


def _screened(screen: RelatedScreen, rows: int, pairs: float) -> Ranking:
    """A pass may set so many `pairs` of a main row and a related one side by side."""
    features: dict[str, str] = {}
    seen, histories = 0.0, sum(table.timed and not table.link.of for table in screen.tables)
    for table in screen.tables:
        spans, each = None, table.reach
        if table.timed:
            spans, each = _spans(screen, table, pairs / max(rows, _LEAST_ROWS) / histories**0.5)
        new = features_of(table, spans) if each else {}
        features |= new
        seen += each * len(new)
    # A pass has about 40 features, and the screen may cost as much as one.
    names = screen.ranking(features, max(500, int(40 * pairs / max(1.0, seen)))) if features else []
    return [(words, features[words]) for words in names], len(features)


def _spans(screen: RelatedScreen, table: RelatedProfile, most: float) -> tuple[Spans, float]:
    """Windows that each hold clearly more rows than the last, and the rows within the horizon."""
    lengths = _DAYS if screen.dated else _UNITS
    queries = {
        f"{length:g}": f"SELECT COUNT_IF(row_age <= {length:g}) FROM {name(table.name)}"
        for length in (*lengths, 1e30)
    }
    *counts, total = screen.means(queries, int(np.clip(1e6 / (table.reach + 1), 10, 500))).values()
    found, horizon = dict(zip(lengths, counts, strict=True)), None
    if total > most:
        horizon = max(
            (length for length, count in found.items() if count <= most), default=lengths[0]
        )
        total = found[horizon]
    windows: list[float] = []
    for length, count in found.items():
        least = 1.5 * found[windows[-1]] if windows else min(0.5, total / 30)
        if least < count < 0.9 * total:
            windows.append(length)
    places = np.unique(np.linspace(0, len(windows) - 1, _WINDOWS).round().astype(int))
    return Spans(tuple(windows[at] for at in places if windows), horizon, screen.dated), total
