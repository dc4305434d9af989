"""A worker's job: what each of many small ideas adds to a quick model, on one fold."""

import pickle
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from spio.runtime.encoding import encode, learn_encoding
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import Recipe, apply_step, blame, fit_prefix, split_originals
from spio.validators.probes.batches import step_batch_dependence
from spio.validators.probes.quick_model import QuickModel

_STEP = "feature_engineering"
_CHECKED_ROWS = 48


def fit_ideas(
    recipe: Recipe,
    ideas: list[str],
    fold: Path,
    cache: Path,
    ranking: list[str],
    seconds: float,
    seconds_each: float,
    check: bool,
) -> dict[str, Any]:
    """`cache` has the features so far, and `ranking` their order. `ideas` are plans.

    Gives the `base` predictions, and for each idea its `predictions` and `seconds`, or its `error`.
    Those that are left after `seconds` are not run.
    """
    deadline = time.perf_counter() + seconds
    X, labels, held = pickle.loads(fold.read_bytes())
    features, _, held_features, slim = joblib.load(cache, mmap_mode="c")
    cleaning = {"preprocessing": recipe.code["preprocessing"]}
    cleaner, frames = fit_prefix(replace(recipe, code=cleaning), X, labels)
    cleaner = {key: part for key, part in cleaner.items() if key not in ("encoding", "offsets")}
    held, cells = split_originals(cleaner, held)
    cleaned, held = frames["preprocessing"], apply_step(cleaner, "preprocessing", held, cells)
    model = QuickModel(recipe, pickle.loads(slim), (features, held_features), labels, ranking)

    def measure(code: str) -> dict[str, Any]:
        start, own = time.perf_counter(), replace(recipe, code=cleaning | {_STEP: code})
        with blame(_STEP), _limited(seconds_each):
            prefix, made = fit_prefix(own, X, labels, begun=(dict(cleaner), cleaned))
            outputs = made[_STEP], apply_step(prefix, _STEP, held, cells)
            took = time.perf_counter() - start
            pickle.dumps(prefix[_STEP])
            if check:
                first = {name: texts[:_CHECKED_ROWS] for name, texts in cells.items()}
                rows = held.iloc[:_CHECKED_ROWS]
                if problem := step_batch_dependence(prefix, _STEP, rows, first, outputs[0], 1):
                    return {"error": f"A row's output depends on its batch. {problem}"}
            names = outputs[0].columns.difference(cleaned.columns, sort=False)
            if names.empty:
                return {"error": "It gives no column."}
            encoding = learn_encoding(outputs[0][names])
            columns: list[pd.DataFrame] = [encode(frame, encoding) for frame in outputs]
        return {"predictions": model.predictions(*columns), "seconds": took}

    results = []
    for code in ideas:
        if time.perf_counter() > deadline:
            break
        try:
            results.append(measure(code))
        except PlanError as error:
            results.append({"error": error.reason})
    return {"base": model.predictions(), "ideas": results}


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """So that one slow idea does not take the others with it. Windows has no such timer."""
    if not hasattr(signal, "setitimer"):
        yield
        return

    def expire(*_: Any) -> None:
        raise TimeoutError("It ran for too long and was stopped.")

    before = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
