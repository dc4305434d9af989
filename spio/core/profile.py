"""A description of the table, which planners read in place of the table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spio.core.task import ColumnKind, ColumnProfile, Table, Task

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000


@dataclass(frozen=True)
class Profile:
    """Counts and statistics are those of `sample`, which is the whole of a modest table."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    target: ColumnProfile
    class_shares: tuple[float, ...]
    sample: pd.DataFrame  # features only

    def of_kind(self, *kinds: ColumnKind) -> list[ColumnProfile]:
        return [column for column in self.columns if column.kind in kinds]


def profile(task: Task, table: Table) -> Profile:
    size = min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // max(1, len(task.columns))))
    sample = table.X.sample(size, random_state=0) if len(table) > size else table.X
    numeric = [name for name, kind in task.columns.items() if kind in ("numeric", "boolean")]
    numbers = dict(zip(numeric, sample[numeric].to_numpy(float).T, strict=True))
    columns = tuple(
        replace(_quantity(name, kind, numbers[name]), **table.written.get(name, {}))
        if name in numbers
        else _other(name, kind, sample[name])
        for name, kind in task.columns.items()
    )
    if task.kind == "regression":
        target = _quantity(task.target, "numeric", table.y)
        return Profile(len(table), columns, target, (), sample)
    shares = np.bincount(table.y, minlength=len(task.classes)) / len(table)
    target = ColumnProfile(task.target, "categorical", 0.0, len(task.classes), {})
    return Profile(len(table), columns, target, tuple(shares.tolist()), sample)


def column_profile(name: str, kind: Any, cells: pd.Series) -> ColumnProfile:
    numbers = cells.dtype.kind == "f"
    return _quantity(name, kind, cells.to_numpy()) if numbers else _other(name, kind, cells)


def _other(name: str, kind: ColumnKind, cells: pd.Series) -> ColumnProfile:
    return ColumnProfile(name, kind, float(cells.isna().mean()), int(cells.nunique()), {})


def _quantity(name: str, kind: ColumnKind, cells: np.ndarray) -> ColumnProfile:
    values = np.sort(cells[np.isfinite(cells)])
    if not (count := len(values)):
        return ColumnProfile(name, kind, 1.0, 0, {})
    with np.errstate(all="ignore"):
        centred = values - (mean := values.sum() / count)
        std = np.sqrt((centred * centred).sum() / count)
        scaled = centred / (std or 1.0)
    stats = {
        "min": values[0],
        "median": values[len(values) // 2],
        "max": values[-1],
        "mean": mean,
        "std": std,
        "skew": (scaled * scaled * scaled).sum() / count,
        "zeros": 1 - np.count_nonzero(values) / count,
        "whole": np.count_nonzero(values == np.rint(values)) / count,
    }
    distinct = 1 + int(np.count_nonzero(np.diff(values)))
    missing = 1 - len(values) / len(cells)
    return ColumnProfile(name, kind, missing, distinct, {key: float(v) for key, v in stats.items()})
