"""The rows on which code is examined. Only the examining process holds one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spio.harness.metrics import Metric
from spio.validators import columns
from spio.validators.driver import sample
from spio.validators.probes.subjects import Rows
from spio.validators.scale import Scale

_PROFILED_ROWS, _LEAST_ROWS = 3000, 30


@dataclass(frozen=True)
class Case:
    target: str
    classes: tuple[Any, ...]  # sorted, as the file spells them; none in regression
    metric: Metric
    X: pd.DataFrame
    y: np.ndarray  # class numbers or floats
    held: pd.DataFrame
    held_y: np.ndarray
    groups: np.ndarray | None = None  # of the training rows
    times: np.ndarray | None = None
    keep: tuple[str, ...] = ()  # columns that the user vouches for, however well they predict
    private: tuple[str, ...] = ()  # files that hold the held-out rows

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.X, self.y, self.held, self.target, self.classes)

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.metric, self.held_y, self.y, len(self.classes))

    def sample(self, size: int) -> Rows:
        if len(self.y) <= size:
            return self.rows
        picked = sample(self.y, size, 0)
        return replace(self.rows, X=self.X.iloc[picked].reset_index(drop=True), y=self.y[picked])

    @cached_property
    def strengths(self) -> dict[str, float]:
        """How well each column predicts the target alone, strongest first."""
        rows = self.sample(_PROFILED_ROWS)
        found = {name: columns.strength(rows.X[name], rows.y, len(self.classes)) for name in rows.X}
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    @cached_property
    def copies(self) -> list[str]:
        """Columns that give the target away."""
        strong = (name for name, value in self.strengths.items() if value >= columns.COPY)
        return [name for name in strong if name not in self.keep and len(self.y) >= _LEAST_ROWS]

    @cached_property
    def identifiers(self) -> list[str]:
        return columns.identifiers(self.sample(_PROFILED_ROWS).X)
