"""Features worth trying, read from the table's profile and from what the best model so far uses."""

from collections.abc import Callable, Iterator
from itertools import combinations

from spio.core.profile import ColumnProfile
from spio.modules.agent import Context
from spio.modules.feature_engineering.design import Design
from spio.modules.feature_engineering.patterns import parts_of

Idea = tuple[Design, str] | None  # what to add, and why
_MANY = 15  # levels, from which a category is better summarised than split on
_MOST_KEYS = 10
_MOST_TEXT_BYTES_A_SECOND = 250_000  # of a fit's share of the budget


class Ideas:
    """Each method gives an idea, or None where the table does not call for it."""

    def __init__(self, context: Context, design: Design, available: set[str]) -> None:
        self._context, self._design = context, design
        self._gains = context.features
        usable = [column for column in context.profile.columns if column.name in available]
        self._columns = sorted(usable, key=lambda column: -self._gains.get(column.name, 0))
        self._rows = len(context.profile.sample)

    def __iter__(self) -> Iterator[Callable[[], Idea]]:
        yield from (self.structure, self.text, self.totals, self.arithmetic)
        yield from (self.repeated_values, self.pairs, self.group_means, self.selection)

    def structure(self) -> Idea:
        dates = tuple(column.name for column in self._of("date")[:8])
        parts = []
        keys = [column.name for column in self._of("date") if column.distinct < self._rows / 4]
        for column in self._labels()[:_MOST_KEYS]:
            cells = self._context.profile.sample[column.name]
            if column.distinct < 0.9 * cells.count():
                keys.append(column.name)
            for part in parts_of(column.name, cells):
                parts.append((part.name, (column.name, part.pattern, part.kind)))
                if part.distinct > 2 * _MANY and part.repeated > 0.15:
                    keys.append(part.name)
        keys = keys[:_MOST_KEYS]
        reasons = [
            (dates, "dates have calendar fields and cycles"),
            (parts, f"structured strings split into {len(parts)} parts"),
            (keys, f"{len(keys)} many-valued columns can be summarised by count and by target"),
        ]
        if not (found := [reason for wanted, reason in reasons if wanted]):
            return None
        design = Design(dates=dates, parts=tuple(parts), counted=tuple(keys))
        return design + self._effects(
            [(key,) for key in keys]
        ), f"In this table, {'; '.join(found)}."

    def text(self) -> Idea:
        texts, allowed = [], _MOST_TEXT_BYTES_A_SECOND * self._context.pace
        for column in sorted(self._labels(), key=lambda column: column.kind != "text"):
            cells = self._context.profile.sample[column.name].dropna().iloc[:1000]
            words = cells.str.count(r"[^\W\d_]{2,}").mean()
            size = cells.str.len().mean() * self._context.rows * column.distinct / self._rows
            if (column.kind == "text" or words >= 2.5) and size <= allowed:
                texts.append((column.name, 16 if words > 8 else 8))
                allowed -= size
        why = f"{len(texts[:4])} columns hold words, and rows that share words may be alike."
        return (Design(texts=tuple(texts[:4])), why) if texts else None

    def arithmetic(self) -> Idea:
        strong = [column for column in self._of("numeric")[:12] if column.distinct > 4]
        share = sum(self._gains.get(column.name, 0) for column in strong)
        if len(strong) < 2 or share < 0.15:
            return None
        why = (
            f"{len(strong)} quantities give {share:.0%} of the model's gain; their ratios, "
            "differences and products are screened against its errors."
        )
        return Design(formulas=(min(5, len(strong)),)), why

    def totals(self) -> Idea:
        amounts = [
            column.name
            for column in self._of("numeric")
            if column.distinct > 2 and column.stats["min"] == 0 and column.stats["zeros"] > 0.4
        ]
        if len(amounts) < 3 or sum(self._gains.get(name, 0) for name in amounts) < 0.05:
            return None
        why = f"{len(amounts)} amounts are mostly zero, and may be shares of one total."
        return Design(amounts=tuple(amounts)), why

    def repeated_values(self) -> Idea:
        keys = [
            column.name
            for column in self._of("numeric")[:8]
            if 50 <= column.distinct <= self._rows / 5 and self._gains.get(column.name, 0) > 0.01
        ][:4]
        why = f"{len(keys)} strong columns repeat exact values, which may each stand for something."
        design = Design(counted=tuple(keys)) + self._effects([(key,) for key in keys])
        cheap = len(self._context.task.classes) <= 2  # each class takes columns of its own
        return (design, why) if keys and cheap and self._context.rows >= 1500 else None

    def pairs(self) -> Idea:
        """Only for labels with many values: trees find other pairs by themselves."""
        labels = [column for column in self._labels()[:5] if column.distinct <= self._rows / 5]
        pairs = [(first.name, second.name) for first, second in combinations(labels, 2)]
        pairs = pairs[: 6 if len(self._context.task.classes) <= 3 else 2]
        why = f"{len(pairs)} pairs of many-valued labels may act together."
        return (self._effects(pairs), why) if pairs and self._context.rows >= 600 else None

    def group_means(self) -> Idea:
        def gain(key: str) -> float:
            return sum(share for name, share in self._gains.items() if name.startswith(key))

        keys = sorted(self._design.counted, key=gain, reverse=True)[:3]
        values = [column.name for column in self._of("numeric", "boolean")[:3]]
        why = "Groups of rows proved to matter, so a row is shown the averages of its groups."
        design = Design(grouped=tuple(keys), averaged=tuple(values))
        return (design, why) if keys and values else None

    def selection(self) -> Idea:
        used = sum(share > 0.1 / len(self._gains) for share in self._gains.values())
        if len(self._gains) < 20 or used > 0.7 * len(self._gains):
            return None
        why = f"The model makes real use of only {used} of its {len(self._gains)} columns."
        return Design(strongest=(max(8, used),)), why

    def _of(self, *kinds: str) -> list[ColumnProfile]:
        return [column for column in self._columns if column.kind in kinds and column.distinct]

    def _labels(self) -> list[ColumnProfile]:
        return [c for c in self._of("categorical", "text", "identifier") if c.distinct > _MANY]

    def _effects(
        self, keys: list[tuple[str, ...]] | list[tuple[str]] | list[tuple[str, str]]
    ) -> Design:
        context = [
            column.name
            for column in self._of("numeric", "boolean", "categorical")
            if (column.kind != "categorical" or column.distinct <= _MANY)
            and (column.name,) not in keys
        ]
        return Design(keys=tuple(keys), context=tuple(context[:10]) if keys else ())
