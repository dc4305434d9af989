"""scikit-learn's `X`, `y` and per-row arguments, as the one table that a fit reads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, check_consistent_length

from spio.core.settings.data import DataSettings
from spio.runtime.errors import InputError

ADDED = {"data.weight": "sample_weight", "data.group": "groups"}  # the columns for fit's arguments


def as_frame(X: Any, least: int = 1) -> pd.DataFrame:
    """An array's columns are numbered; a frame of any library keeps its names."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas") and hasattr(X, "columns"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    array = check_array(
        X, dtype=None, ensure_all_finite=False, ensure_min_samples=least, input_name="X"
    )
    return pd.DataFrame(array).infer_objects()


def has_names(frame: pd.DataFrame) -> bool:
    return all(isinstance(name, str) for name in frame.columns)


def target_name(y: Any, data: DataSettings) -> str:
    name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] else getattr(y, "name", None)
    return data.target or (name if isinstance(name, str) and name.strip() else "target")


def training_table(
    frame: pd.DataFrame,
    target: str,
    y: np.ndarray,
    sample_weight: Any,
    groups: Any,
    data: DataSettings,
) -> tuple[pd.DataFrame, DataSettings]:
    """The table, and the settings that tell its added columns from the features."""
    if not has_names(frame):
        # A bare matrix is somebody's finished features, and has no names to write in data.keep.
        frame = frame.set_axis([f"x{number}" for number in range(frame.shape[1])], axis=1)
        data = replace(data, keep=["*"])
    if target in frame.columns and frame[target].astype(str).equals(pd.Series(y).astype(str)):
        raise InputError(f"X still holds the target '{target}'. Pass X.drop(columns={target!r}).")
    names: dict[str, Any] = {}
    added: dict[str, np.ndarray] = {}
    for key, argument, values in [
        ("target", target, y),
        ("weight", ADDED["data.weight"], _weights(sample_weight, len(frame))),
        ("group", ADDED["data.group"], groups),
    ]:
        if values is None:
            continue
        if key != "target" and getattr(data, key) is not None:
            raise InputError(f"Give {argument} or the setting data.{key}, not both.")
        if np.ndim(values) != 1:
            raise InputError(f"{argument} must have one value for each row.")
        check_consistent_length(frame, values)
        names[key] = _unused(argument, [*frame.columns, *added])
        added[names[key]] = np.asarray(values)
    return pd.concat([frame, pd.DataFrame(added)], axis=1), replace(data, **names)


def _weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if not weights.any():
        raise InputError("sample_weight is zero for every row. At least one must be non-zero.")
    return np.asarray(weights)


def _unused(name: str, taken: Sequence[str]) -> str:
    while name.casefold() in {other.strip().casefold() for other in taken}:
        name += "_"
    return name
