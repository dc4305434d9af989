"""The last step before any model: whatever the plans made becomes floats and categories."""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from .text import TEXT

MAX_LEVELS = 250  # boosters bin a column into 255; rarer values share one level
_FLOAT_LIMIT = 1e30  # fits float32, with room for sums

Encoding = dict[str, Any]  # plain data, so that a stored run does not depend on a class


def learn_encoding(frame: pd.DataFrame) -> Encoding:
    numbers, dates, levels = [], [], {}
    for name, dtype in frame.dtypes.items():
        if types.is_datetime64_any_dtype(dtype) or types.is_timedelta64_dtype(dtype):
            dates.append(name)
        elif types.is_numeric_dtype(dtype):
            numbers.append(name)
        else:
            codes, texts = _factorised(frame[name])
            counts = np.bincount(codes + 1)[1:]
            common = sorted((-counts[at], texts[at]) for at in np.flatnonzero(counts > 1))
            levels[name] = sorted({text for _, text in common[:MAX_LEVELS]})
    # float32 keeps seven digits, which large values close together (timestamps) would exceed.
    values = _numbers(frame, numbers, dates)
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    offsets = np.where(np.abs(low) > 1e4 * (high - low), low, 0.0)
    names = _safe_names([*numbers, *dates, *levels])
    return {
        "numbers": numbers,
        "dates": dates,
        "levels": levels,
        "offsets": offsets,
        "names": names,
    }


def encode(frame: pd.DataFrame, encoding: Encoding, flat: bool = False) -> pd.DataFrame:
    """Numbers and dates as float32, then the categories: 0 is blank, 1 is rare or unseen.

    With `flat`, the categories are their codes as float32 too, and the columns have no names.
    """
    values = _numbers(frame, encoding["numbers"], encoding["dates"]) - encoding["offsets"]
    names, width, coded = encoding["names"], values.shape[1], []
    for column, levels in encoding["levels"].items():
        codes, texts = _factorised(frame[column])
        known = {level: code for code, level in enumerate(levels, 2)}
        coded.append(np.array([*(known.get(text, 1) for text in texts), 0])[codes])
    if flat:
        return pd.DataFrame(np.column_stack([values, *coded]).astype(np.float32), copy=False)
    numeric = pd.DataFrame(values.astype(np.float32), columns=names[:width], copy=False)
    categorical = {
        name: pd.Categorical.from_codes(codes, dtype=_categories(len(levels) + 2))
        for name, codes, levels in zip(
            names[width:], coded, encoding["levels"].values(), strict=True
        )
    }
    return pd.concat([numeric, pd.DataFrame(categorical)], axis=1) if categorical else numeric


def original_names(encoding: Encoding) -> list[str]:
    """The plans' own names for the columns of `encode`, in order."""
    return [str(name) for name in (*encoding["numbers"], *encoding["dates"], *encoding["levels"])]


def _factorised(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct texts, or -1 for a blank."""
    text = cells if isinstance(cells.dtype, pd.StringDtype) else cells.astype(TEXT)
    if len(text) == 1:
        cell = text.array[0]
        return (np.array([0]), [cell]) if isinstance(cell, str) else (np.array([-1]), [])
    codes, distinct = text.array.factorize()
    return codes, np.asarray(distinct).tolist()


@cache
def _categories(count: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(range(count))


def _numbers(frame: pd.DataFrame, numbers: list[Any], dates: list[Any]) -> np.ndarray:
    values = frame[numbers].to_numpy(dtype=float, na_value=np.nan)
    if dates:
        values = np.column_stack([values, *(_days(frame[name]) for name in dates)])
    return np.where(np.isfinite(values), values.clip(-_FLOAT_LIMIT, _FLOAT_LIMIT), np.nan)


def _days(cells: pd.Series) -> np.ndarray:
    if not types.is_timedelta64_dtype(cells):
        # pandas 2 counts nanoseconds, in which a difference overflows after 292 years.
        cells = cells.dt.as_unit("us") - pd.Timestamp("2000-01-01", tz=cells.dt.tz)
    return (cells.dt.total_seconds() / 86_400).to_numpy(dtype=float, na_value=np.nan)


def _safe_names(names: list[Any]) -> list[str]:
    """LightGBM and XGBoost refuse punctuation in names."""
    safe: dict[str, None] = {}
    for name in names:
        text = re.sub(r"[^0-9A-Za-z_]", "_", str(name)) or "_"
        while text in safe:
            text += f"_{len(safe)}"
        safe[text] = None
    return list(safe)
