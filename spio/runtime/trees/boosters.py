"""Puts trees as plain arrays in the place of a booster, where they are seen to agree with it.

A model plan asks for this by declaring `RAW_SCORES`: the name of the one method that predicts with
`booster_`, from a float32 matrix of the features to the sums of the trees.
"""

import copy
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from . import from_lightgbm, from_xgboost
from .bit_sets import tree_sums

_READERS = {"lightgbm": from_lightgbm, "xgboost": from_xgboost}
_CHECKED_ROWS = 32  # not tuned
_TOLERANCE = 1e-4  # of the largest score: XGBoost adds its trees up in float32


def with_fast_trees(estimator: Any, method: str | None, X: pd.DataFrame) -> dict[str, Any]:
    """What to store of a fitted estimator, as plain data apart from the estimator itself.

    Trees are converted and checked here, once. The booster stays beside them in its library's own
    format, which predicting never parses.
    """
    booster = getattr(estimator, "booster_", None) if method else None
    for library, reader in _READERS.items():
        # A library that made the booster is imported already, and an export may lack the other.
        if method and isinstance(booster, getattr(sys.modules.get(library), "Booster", ())):
            saved = reader.save(booster)
            if fast := _checked(reader.trees_of, saved, getattr(estimator, method), X):
                estimator = _with(estimator, booster_=None)
                # Loading a run hashes every byte, and this leaves a third of them.
                packed = pa.compress(saved, "zstd", asbytes=True)
                fast |= {"method": method, "library": library, "booster": packed}
                return {"estimator": estimator, "fast_trees": fast}
    return {"estimator": estimator}


def fast_estimator(model: dict[str, Any]) -> Any:
    """The stored estimator, ready to predict."""
    if not (fast := model.get("fast_trees")):
        return model["estimator"]

    def raw_scores(matrix: np.ndarray) -> np.ndarray:
        return np.reshape(fast["base"] + tree_sums(fast["trees"], matrix), fast["shape"])

    return _with(model["estimator"], **{fast["method"]: raw_scores})


def whole_estimator(model: dict[str, Any]) -> Any:
    """The stored estimator as its plan fitted it, booster and all."""
    if not (fast := model.get("fast_trees")):
        return model["estimator"]
    saved = pa.input_stream(pa.py_buffer(fast["booster"]), "zstd").read()
    booster = _READERS[fast["library"]].load(import_module(fast["library"]), saved)
    return _with(model["estimator"], booster_=booster)


def _checked(
    trees_of: Callable, saved: Any, raw_scores: Callable, X: pd.DataFrame
) -> dict[str, Any] | None:
    # Training rows, and then the same with the blanks and zeros that libraries treat specially.
    rows = X.iloc[:: len(X) // _CHECKED_ROWS + 1].to_numpy(np.float32)
    draws = np.random.default_rng(0).random(rows.shape)
    blank = (draws < 0.2) & [dtype.kind == "f" for dtype in X.dtypes]
    rows = np.vstack([rows, np.where(blank, np.nan, np.where(draws > 0.8, 0, rows))])
    expected = np.asarray(raw_scores(rows))
    try:
        trees = trees_of(saved)
        sums = tree_sums(trees, rows)
        gaps = expected.reshape(sums.shape) - sums
    except (LookupError, ValueError):  # a kind of booster, or a format, that is new to the reader
        return None
    if not np.ptp(gaps, axis=0).max() <= _TOLERANCE * np.abs(expected).max():
        return None
    return {"trees": trees, "base": gaps[0], "shape": (-1, *expected.shape[1:])}


def _with(estimator: Any, **attributes: Any) -> Any:
    changed = copy.copy(estimator)
    vars(changed).update(attributes)
    return changed
