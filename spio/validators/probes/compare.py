"""Tells a real difference between two outputs from rounding."""

import numpy as np


def differing(expected: np.ndarray, found: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Which cells differ by more than rounding does."""
    with np.errstate(invalid="ignore"):
        near = np.abs(expected - found) <= tolerance + 2e-4 * np.abs(expected)
    return ~(near | (expected == found) | (np.isnan(expected) & np.isnan(found)))


def tolerance_of(values: np.ndarray, floor: float = 1e-6) -> np.ndarray:
    """For each column. float32 BLAS alone moves results by about 1e-4 between batch sizes."""
    return 2e-3 * filled(values).std(axis=0) + floor


def prediction_floor(y: np.ndarray) -> float:
    """A change of a prediction, be it a probability or a value, that is too small to matter."""
    return 2e-4 * (float(y.std()) if y.dtype.kind == "f" else 1.0)


def filled(values: np.ndarray) -> np.ndarray:
    """As floats, with each column's mean in place of whatever is not finite."""
    values = np.asarray(values, dtype=float)
    known = np.isfinite(values)
    means = np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, values, means)


def difference(
    first: np.ndarray, second: np.ndarray, names: list[str] | None = None, floor: float = 1e-6
) -> str | None:
    """How two outputs for the same rows differ, if they do. `names` are those of features."""
    if first.shape != second.shape:
        return f"outputs of shapes {first.shape} and {second.shape}"
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    cells = differing(first, second, tolerance_of(first, floor))
    return describe(cells, first, second, names) if cells.any() else None


def describe(
    cells: np.ndarray, expected: np.ndarray, found: np.ndarray, names: list[str] | None
) -> str:
    rows = f"{cells.any(axis=1).sum()} of {len(cells)} rows"
    if names is not None:
        columns = ", ".join(repr(names[at]) for at in np.flatnonzero(cells.any(axis=0))[:4])
        return f"other values of {columns} in {rows}"
    largest = np.nan_to_num(np.abs(expected - found)[cells], nan=np.inf).max()
    return f"other predictions for {rows} (by up to {largest:.3g})"
