"""Features of dates."""

from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns


class DateParts(Step):
    """Calendar fields, the year and the day as circles, and the days between two dates."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.varying_ = [name for name, part in self.parts(X).items() if part.nunique() > 1]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        parts = self.parts(X)
        return with_columns(X, {name: parts[name] for name in self.varying_})

    def parts(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        parts: dict[str, pd.Series] = {}
        for name in self.columns:
            date = X[name].dt
            hour = date.hour + date.minute / 60
            parts |= {f"{name} weekday": date.day_of_week, f"{name} day": date.day}
            parts |= {f"{name} day of year": date.day_of_year, f"{name} hour": hour}
            for cycle, turn in (("year", date.day_of_year / 365.25), ("day", hour / 24)):
                parts[f"{name} {cycle} sine"] = pd.Series(np.sin(2 * np.pi * turn))
                parts[f"{name} {cycle} cosine"] = pd.Series(np.cos(2 * np.pi * turn))
        for first, second in combinations(self.columns[:5], 2):
            parts[f"{first} to {second}"] = (X[second] - X[first]).dt.total_seconds() / 86_400
        return parts
