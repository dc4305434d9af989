"""scikit-learn's `X`, `y` and per-row arguments, as the one table that a fit reads."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from spio.core.settings.data import DataSettings
from spio.runtime.errors import InputError
from spio.runtime.io.dtypes import plain
from spio.runtime.io.names import clean_name

ADDED = {"data.weight": "sample_weight", "data.group": "groups"}  # the columns for fit's arguments


def as_frame(X: Any, least: int = 1) -> pd.DataFrame:
    """An array's columns are numbered; a frame of any library keeps its names."""
    if isinstance(X := _as_pandas(X), pd.DataFrame):
        names = [name if isinstance(name, str) else clean_name(name) for name in X.columns]
        return (X.set_axis(names, axis=1) if has_names(X) else X).reset_index(drop=True)
    array = check_array(
        X, dtype=None, ensure_all_finite=False, ensure_min_samples=least, input_name="X"
    )
    return pd.DataFrame(array)


def as_column(values: Any, name: str = "y") -> np.ndarray | pd.Categorical:
    """One value for each row, by position, as plain as an array holds them with nothing lost."""
    if isinstance(values := _as_pandas(values), pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | ExtensionArray):
        if name != "y" and np.asarray(values).ndim != 1:
            raise InputError(f"{name} must have one value for each row.")
        if (values := column_or_1d(values, warn=True)).dtype != object:
            return np.asarray(values)
    cells = plain(pd.Series(values, dtype=object if values.dtype == object else None))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.Categorical(cells)
    return cells.to_numpy(None if isinstance(cells.dtype, np.dtype) else object)


def as_labels(y: Any) -> np.ndarray:
    """Classes that scikit-learn knows. Other objects, such as `pd.cut`'s bins, become text."""
    labels = as_column(y)
    if blank := int(pd.isna(labels).sum()):
        raise InputError(f"Input y contains NaN in {blank:,} rows. Leave those rows out.")
    labels = np.asarray(as_column(np.asarray(labels)))
    return np.array(list(map(str, labels)), dtype=object) if labels.dtype == object else labels


def _as_pandas(data: Any) -> Any:
    if type(data).__module__.startswith(("polars", "pyarrow")):
        data = data.collect() if hasattr(data, "collect") else data
        # NumPy's dtypes would round the long integers of a column that has a blank.
        return data.to_pandas(types_mapper=pd.ArrowDtype)
    return data.to_pandas() if hasattr(type(data), "to_pandas") else data


def has_names(frame: pd.DataFrame) -> bool:
    """Numbers alone may be no more than positions."""
    return not all(isinstance(name, Real) for name in frame.columns)


def target_name(y: Any, data: DataSettings) -> str:
    y = _as_pandas(y)
    name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] else getattr(y, "name", None)
    return data.target or (name if isinstance(name, str) and name.strip() else "target")


def training_table(
    frame: pd.DataFrame, target: str, y: Any, sample_weight: Any, groups: Any, data: DataSettings
) -> tuple[pd.DataFrame, DataSettings]:
    """The table, and the settings that tell its added columns from the features."""
    columns = list(map(str, frame.columns))
    if list(frame.columns) == list(range(frame.shape[1])):
        # A bare matrix is somebody's finished features, and has no names to write in data.keep.
        columns, data = [f"x{number}" for number in columns], replace(data, keep=["*"])
    frame = frame.set_axis(columns, axis=1)
    if columns.count(target) == 1 and list(map(str, plain(frame[target]))) == list(map(str, y)):
        raise InputError(f"X still holds the target '{target}'. Pass X.drop(columns={target!r}).")
    names: dict[str, Any] = {}
    added: dict[str, Any] = {}
    for key, argument, values in [
        ("target", target, y),
        ("weight", ADDED["data.weight"], _weights(sample_weight, len(frame))),
        ("group", ADDED["data.group"], None if groups is None else as_column(groups, "groups")),
    ]:
        if values is None:
            continue
        if key != "target" and getattr(data, key) is not None:
            raise InputError(f"Give {argument} or the setting data.{key}, not both.")
        check_consistent_length(frame, values)
        names[key] = _unused(argument, [*columns, *added])
        added[names[key]] = values
    return pd.concat([frame, pd.DataFrame(added)], axis=1), replace(data, **names)


def as_numbers(values: Any, name: str = "y") -> np.ndarray:
    column = np.asarray(as_column(values, name))
    column = np.where(pd.isna(column), np.nan, column) if column.dtype == object else column
    return np.asarray(check_array(column, dtype=float, ensure_2d=False, input_name=name))


def _weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    if not (weights := as_numbers(sample_weight, "sample_weight")).any():
        raise InputError("sample_weight is zero for every row. At least one must be non-zero.")
    return weights


def _unused(name: str, taken: Sequence[str]) -> str:
    while name.casefold() in {other.strip().casefold() for other in taken}:
        name += "_"
    return name
