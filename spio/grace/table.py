"""A table as other people's code expects it: what `pandas.read_csv` gives, not SPIO's cleaning."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spio.core.settings.data import DataSettings, read_options
from spio.data.prepare import prepare
from spio.data.roles import find_roles
from spio.harness.metrics import Metric
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import read_table
from spio.validators.case import Case


@dataclass(frozen=True)
class RawRows:
    """The labelled rows. The task, the groups and the times are as `fit` would take them."""

    file: str
    kind: str
    target: str
    classes: tuple[Any, ...]  # as scikit-learn sorts them, unless data.positive is set
    X: pd.DataFrame
    y: np.ndarray
    positions: np.ndarray  # in the file
    groups: np.ndarray | None
    times: np.ndarray | None
    split_columns: dict[str, str]  # column by "group", "time" and "weight"

    def case(
        self, train: np.ndarray, held: np.ndarray, metric: Metric, keep: Sequence[str]
    ) -> Case:
        metric.check_target(self.y)
        X, held_X = (self.X.iloc[rows].reset_index(drop=True) for rows in (train, held))
        groups, times = (
            None if part is None else part[train] for part in (self.groups, self.times)
        )
        keep = tuple(self.X if "*" in keep else keep)
        labelled = X, self.y[train], held_X, self.y[held]
        return Case(self.target, self.classes, metric, *labelled, groups, times, keep, (self.file,))


def read_rows(data: DataSettings, seed: int) -> RawRows:
    file = os.path.abspath(os.path.expanduser(str(data.path)))
    prepared = prepare(str(data.path), replace(data, keep=["*"]), seed=seed)
    task, table = prepared.task, prepared.table
    raw = read_table(str(data.path), read_options(data), Hints((task.target, *prepared.kinds)))
    roles = find_roles(raw, data)
    X = raw.frame.drop(columns=[task.target, *roles.drop]).iloc[table.rows].reset_index(drop=True)
    X.columns = pd.Index(list(X.columns))
    if written := [name for name, dtype in X.dtypes.items() if dtype == np.dtype(object)]:
        typed = _as_pandas_reads(X[written], decimal=prepared.schema.mark or ".")
        X = X.assign(**dict(zip(written, (cells for _, cells in typed.items()), strict=True)))
    classes: tuple[Any, ...] = ()
    y = table.y
    if task.classes:
        spelt = _as_pandas_reads(pd.DataFrame({"class": task.classes}), na_filter=False)
        labels = spelt["class"].tolist() if spelt["class"].is_unique else list(task.classes)
        classes = tuple(sorted(labels) if data.positive is None else labels)
        y = np.array([classes.index(label) for label in labels])[y]
    splitting = table.rows, table.groups, table.times, roles.split_columns
    return RawRows(file, task.kind, task.target, classes, X, y, *splitting)


def _as_pandas_reads(frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
    text = io.StringIO(frame.to_csv(index=False, quoting=csv.QUOTE_ALL))
    return pd.read_csv(text, skip_blank_lines=False, low_memory=False, **options)
