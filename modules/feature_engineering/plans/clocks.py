"""Reads clock times, the time from one to another, and the names of months and weekdays."""

from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step, by_distinct, with_columns
from .clock_times import MONTHS, WEEKDAYS, hours_of, place_among

CLOCKS: list[str] = []  # text such as 21:50, whole numbers such as 2150, or dates with a time
MONTH_NAMES: dict[str, str | None] = {}  # with the column of the day of that month, if any
WEEKDAY_NAMES: list[str] = []


class Clocks(Step):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Of two clocks, the start is the one from which the other is usually sooner reached."""
        hours = {name: hours_in(X[name]) for name in CLOCKS}
        self.spans_ = [
            (a, b) if np.nansum((hours[b] - hours[a]) % 24 - 12) <= 0 else (b, a)
            for a, b in combinations([name for name in CLOCKS if not any(hours[name] > 24)], 2)
            if not X[a].dtype.kind == X[b].dtype.kind == "M"
        ]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        hours = {name: hours_in(X[name]) for name in CLOCKS}
        new = {f"{name} as number": hours[name] for name in CLOCKS if X[name].dtype.kind == "O"}
        for start, end in self.spans_:  # it may be over midnight
            new[f"hours from {start} to {end}"] = (hours[end] - hours[start]) % 24
        for name in WEEKDAY_NAMES:
            new[f"{name} as number"] = by_distinct(X[name], partial(place_among, WEEKDAYS))[:, 0]
        for name, day in MONTH_NAMES.items():
            month = by_distinct(X[name], partial(place_among, MONTHS))[:, 0]
            new[f"{name} in the year"] = month + (X[day].to_numpy(float) / 32 if day else 0)
        return with_columns(X, new)


def hours_in(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "M":
        return (cells - cells.dt.normalize()).dt.total_seconds().to_numpy(float) / 3600
    if cells.dtype.kind == "f":
        return (cells // 100 + cells % 100 / 60).to_numpy()
    return by_distinct(cells, hours_of)[:, 0]


def build(task: Any) -> Clocks:
    return Clocks()
