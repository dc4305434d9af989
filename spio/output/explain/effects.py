"""Partial dependence, from the predictions that permutation importance has made already."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.runtime.intervals import quantities
from spio.runtime.related.declaration import name_of

_POINTS, _LEAST_ROWS = 10, 8


@dataclass(frozen=True)
class Effect:
    """The mean prediction, if every row had each of some values of a column."""

    column: str
    points: list[float] | list[str]  # numbers, or else labels or days
    means: list[float]
    output: int  # which class's probability: the positive one, or the one that moves most


def effect_of(cells: pd.Series, before: np.ndarray, after: np.ndarray) -> Effect | None:
    """Rows were predicted as `before` and, given `cells` from random others, as `after`."""
    before, after = (values.reshape(len(cells), -1) for values in (before, after))
    output = 1 if before.shape[1] == 2 else int(np.abs(after - before).mean(axis=0).argmax())
    before, after = before[:, output], after[:, output]
    # A control variate takes out what the rows' other cells add.
    centred, both = before - before.mean(), np.r_[before, after]
    moved = pd.Series(after - centred * np.clip(centred @ after / (centred @ centred or 1.0), 0, 1))
    cells, name = cells.reset_index(drop=True), name_of(str(cells.name))
    if (values := quantities(cells)) is None:
        counts = cells.value_counts()
        common = cells.where(cells.isin(counts[counts >= _LEAST_ROWS].index[:_POINTS]))
        means = moved.groupby(common).mean().sort_values()
        points = list(map(str, means.index))
    else:
        count = int(np.clip(len(cells) // 25, 3, _POINTS))
        bins = (
            cells
            if cells.nunique() <= count
            else pd.Series(values).rank(pct=True) * count // 1.0001
        )
        means, points = moved.groupby(bins).mean(), cells.groupby(bins).median().tolist()
        points = [str(day)[:10] for day in points] if cells.dtype.kind == "M" else points
    means = means.clip(both.min(), both.max())
    return Effect(name, points, means.tolist(), output) if len(means) > 1 else None
