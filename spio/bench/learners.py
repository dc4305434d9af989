"""The baselines' training. It runs in a worker, which is given no test label."""

import time
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.encoding import encode, learn_encoding
from spio.runtime.pipeline import weight_argument
from spio.runtime.plans import load_plan


def with_xgboost(
    X: pd.DataFrame, new: pd.DataFrame, threads: int, **rest: Any
) -> tuple[np.ndarray, float]:
    """The library's default settings, on the columns as they are."""
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBClassifier if rest["classes"] else XGBRegressor
    estimator = kind(enable_categorical=True, n_jobs=threads, random_state=rest.pop("seed"))
    encoding = learn_encoding(X)
    return _predicted(estimator, encode(X, encoding), encode(new, encoding), **rest)


def with_script(code: str, seed: int, **rest: Any) -> tuple[np.ndarray, float]:
    np.random.seed(seed)
    script = load_plan(code)
    if not hasattr(script, "build"):
        raise ValueError("The script defines no build().")
    return _predicted(script.build(), **rest)


def _predicted(
    estimator: Any,
    X: pd.DataFrame,
    new: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    classes: int,
) -> tuple[np.ndarray, float]:
    """The predictions, and the seconds that they took."""
    present, y = np.unique(y, return_inverse=True) if classes else (y, y)
    estimator.fit(X, pd.Series(y), **weight_argument(estimator, weights))
    start = time.monotonic()
    values: np.ndarray = np.zeros((len(new), classes))
    if not classes:
        values = np.asarray(estimator.predict(new), dtype=float).ravel()
    elif hasattr(estimator, "predict_proba"):
        values[:, present] = estimator.predict_proba(new)
    else:
        values[np.arange(len(new)), present[np.asarray(estimator.predict(new), dtype=int)]] = 1
    return values, time.monotonic() - start
