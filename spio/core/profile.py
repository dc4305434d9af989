"""A description of the table, which planners read in place of the table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.core.task import ColumnKind, Table, Task

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: ColumnKind
    missing: float  # a share
    distinct: int
    stats: Mapping[str, float]  # numbers: min, median, max, mean, std, skew, zeros, whole


@dataclass(frozen=True)
class Profile:
    """Counts and statistics are those of `sample`, which is the whole of a modest table."""

    rows: int
    columns: tuple[Column, ...]
    target: Column
    class_shares: tuple[float, ...]
    sample: pd.DataFrame  # features only

    def of_kind(self, *kinds: ColumnKind) -> list[Column]:
        return [column for column in self.columns if column.kind in kinds]


def profile(task: Task, table: Table) -> Profile:
    size = min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // max(1, len(task.columns))))
    sample = table.X.sample(size, random_state=0) if len(table) > size else table.X
    columns = tuple(_column(name, kind, sample[name]) for name, kind in task.columns.items())
    if task.kind == "regression":
        target = _column(task.target, "numeric", pd.Series(table.y))
        return Profile(len(table), columns, target, (), sample)
    shares = np.bincount(table.y, minlength=len(task.classes)) / len(table)
    target = Column(task.target, "categorical", 0.0, len(task.classes), {})
    return Profile(len(table), columns, target, tuple(shares.tolist()), sample)


def _column(name: str, kind: ColumnKind, cells: pd.Series) -> Column:
    if kind not in ("numeric", "boolean"):
        return Column(name, kind, float(cells.isna().mean()), int(cells.nunique()), {})
    values = cells.to_numpy(float)
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return Column(name, kind, 1.0, 0, {})
    with np.errstate(all="ignore"):
        mean, std = values.mean(), values.std()
        scaled = (values - mean) / (std or 1.0)
    stats = {
        "min": values[0],
        "median": values[len(values) // 2],
        "max": values[-1],
        "mean": mean,
        "std": std,
        "skew": np.mean(scaled * scaled * scaled),
        "zeros": np.mean(values == 0),
        "whole": np.mean(values == np.round(values)),
    }
    distinct = 1 + int(np.count_nonzero(np.diff(values)))
    missing = 1 - len(values) / len(cells)
    return Column(name, kind, missing, distinct, {key: float(v) for key, v in stats.items()})
