"""Times a fitted pipeline, and runs an organisation's own validators on it."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

Predict = Callable[[pd.DataFrame], np.ndarray]

_TIMED_ROWS = 9


def measure(
    predict: Predict, X: pd.DataFrame, validators: Mapping[str, Callable[..., Any]], timed: bool
) -> dict[str, Any]:
    predict(X.iloc[:1])  # the first call pays for imports and caches
    seconds = []
    for row in range(_TIMED_ROWS if timed else 0):
        single = X.iloc[[row % len(X)]]
        start = time.perf_counter()
        predict(single)
        seconds.append(time.perf_counter() - start)
    problems = {name: _problem(validator, predict, X) for name, validator in validators.items()}
    return {"latency_ms": 1000 * statistics.median(seconds or [0.0]), "problems": problems}


def _problem(validator: Callable[..., Any], predict: Predict, X: pd.DataFrame) -> str | None:
    try:
        answer = validator(predict, X.copy())
    except Exception as error:
        return f"It raised {type(error).__name__}: {error}"
    if answer is None or (isinstance(answer, str) and answer):
        return answer
    # True and False could each be read both ways, and a wrong guess would pass everything.
    return f"It returned {answer!r}. A validator returns None to pass, or the problem as text."
