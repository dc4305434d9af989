"""How many earlier rows an entity has, and how long ago its first and its last were.

Only training rows from strictly before a row's own time count. They are stored with the model, so
a prediction never depends on its batch.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns
from .moments import moments

TIME = ""
ENTITIES: list[str] = []


class History(Step):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        times = moments(X[TIME])
        self.times_ = np.append(np.unique(times[np.isfinite(times)]), np.inf)
        self.entities_ = {name: pd.Index(X[name].dropna().unique()) for name in ENTITIES}
        self.history_ = {name: np.sort(self.places(X, name)) for name in ENTITIES}
        return self

    def places(self, X: pd.DataFrame, name: str) -> np.ndarray:
        """Numbers that order rows by entity and then by time. Strangers' are negative."""
        times = moments(X[TIME])
        entities = np.where(np.isfinite(times), self.entities_[name].get_indexer(X[name]), -1)
        return entities * len(self.times_) + np.searchsorted(self.times_, np.nan_to_num(times))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new, times, size = {}, moments(X[TIME]), len(self.times_)
        unit = 86_400 if X[TIME].dtype.kind == "M" else 1
        for name, history in self.history_.items():
            places = self.places(X, name)
            first, own = np.searchsorted(history, [places - places % size, places])
            count = np.where(places < 0, 0, own - first)
            new[f"{name} earlier rows"] = count
            for which, row in (("first", first), ("last", own - 1)):
                since = (times - self.times_[history.take(row, mode="clip") % size]) / unit
                new[f"{name} time since {which}"] = np.where(count > 0, since, np.nan)
        return with_columns(X, new)


def build(task: Any) -> History:
    return History()
