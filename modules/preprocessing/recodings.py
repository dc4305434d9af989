"""Which columns might be better recoded, as constants of plans/recode.py.

The thresholds only decide what is worth a race. They were set by hand, and not measured singly.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spio.core.task import ColumnProfile
from spio.modules.agent import Context
from spio.runtime.phrases import counted

Recoding = tuple[str, dict[str, Any], str]  # its name, its constants and why

_LEAST_GAIN = 0.02  # of the model's, from the columns concerned


def for_any_model(context: Context) -> Iterator[Recoding]:
    yield from _imputation(context)
    sample = context.profile.sample
    labels = [c.name for c in context.profile.of_kind("categorical") if 3 < c.distinct <= 60]
    rows = context.rows / len(sample)
    pooled = [name for name in labels if (sample[name].value_counts() * rows < 10).sum() > 2]
    if _matter(context, pooled):
        why = f"Levels with under ten rows are pooled, in {counted(len(pooled), 'column')}."
        yield "pooled_levels", {"POOLED": pooled}, why
    several = [name for name in labels if sample[name].nunique() > 6]
    if not context.time_column and _matter(context, several):  # or later rows would be counted
        why = f"How common a level is may matter, in {counted(len(several), 'column')}."
        yield "level_counts", {"COUNTED": several}, why


def for_smooth_models(context: Context) -> Iterator[Recoding]:
    """Trees cut by order alone, and have a branch for blanks."""
    yield from _imputation(context)
    numbers = [c for c in context.profile.of_kind("numeric") if c.distinct > 20 and not c.unread]
    numbers = [c for c in numbers if c.name != context.time_column]
    skewed = [column.name for column in numbers if abs(column.stats["skew"]) > 1]
    if _matter(context, skewed):
        why = f"Ranks make a bell curve of {counted(len(skewed), 'skewed column')}."
        yield "normal_scores", {"SCALED": skewed}, why
    wild = [
        c.name
        for c in numbers
        if max(c.stats["max"] - c.stats["mean"], c.stats["mean"] - c.stats["min"])
        > 6 * c.stats["std"]
    ]
    if _matter(context, wild):
        why = f"The outer hundredths are drawn in, in {counted(len(wild), 'column')} with outliers."
        yield "clipped", {"CLIPPED": wild}, why


def _imputation(context: Context) -> Iterator[Recoding]:
    numbers = [c for c in context.profile.of_kind("numeric") if c.distinct > 5 and not c.unread]
    placeholders = {
        c.name: value for c in numbers if (value := _placeholder(context, c)) is not None
    }
    names = [c.name for c in numbers if 0.03 < c.missing < 0.8 or c.name in placeholders][:20]
    if _matter(context, names):
        why = f"The blanks of {counted(len(names), 'column')} are guessed from the other columns."
        yield "imputed", {"IMPUTED": names, "PLACEHOLDERS": placeholders}, why


def _placeholder(context: Context, column: ColumnProfile) -> float | None:
    """A 0, -1 or 999 that many cells have, far from all the other values."""
    cells = context.profile.sample[column.name].dropna().to_numpy()
    for value in (column.stats["min"], column.stats["max"]):
        if value in (0, -1) or set(f"{abs(value):g}") == {"9"}:
            others = cells[cells != value]
            low, high = np.quantile(others, [0.02, 0.98])
            far = max(low - value, value - high) > 0.5 * (high - low) or (
                value == -1 and others.min() >= 0
            )
            if far and len(others) < 0.995 * len(cells):
                return value
    return None


def _matter(context: Context, names: list[str]) -> bool:
    return sum(context.features.get(name, 0) for name in names) > _LEAST_GAIN
