"""Keeps predictions monotone in some columns, whatever the plans before the model do.

Those plans see such a column as a constant, so nothing that they make depends on it. Its real
values go straight to a model that takes the constraint. Averaging, stacking, clipping and the
built-in transforms of the target all keep the order.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from . import originals
from .encoding import Encoding, original_names

DECLARATION = "MONOTONE"
DIRECTIONS = {"increasing": 1, "decreasing": -1}
_SUFFIX = " (monotone)"


def stand_ins(X: pd.DataFrame, names: Mapping[str, int]) -> dict[str, Any]:
    return {name: X[name].median() for name in names}


def hidden(
    prefix: Mapping[str, Any], X: pd.DataFrame, extras: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with the stand-ins, and the extra columns with the real values."""
    for name, value in prefix.get("monotone", {}).items():
        extras[name + _SUFFIX], X = X[name].array, X.copy(deep=False)
        X[name] = pd.Series(value, X.index, X[name].dtype)
        if (cells := extras.get(name + originals.SUFFIX)) is not None:
            extras[name + originals.SUFFIX] = pd.array([str(value)] * len(X), cells.dtype)
    return X, extras


def restored(prefix: Mapping[str, Any], X: pd.DataFrame, extras: Mapping[str, Any]) -> pd.DataFrame:
    for name in prefix.get("monotone", ()):
        X = X.copy(deep=False)
        X[name] = extras[name + _SUFFIX]
    return X


def signs(directions: Mapping[str, int], encoding: Encoding) -> dict[str, int]:
    """By the names that the model knows the columns under."""
    safe = dict(zip(original_names(encoding), encoding["names"], strict=True))
    return {safe[name]: sign for name, sign in directions.items()}
