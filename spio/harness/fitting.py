"""The jobs that train. A worker sees one fold's training rows and unlabelled validation rows."""

import pickle
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import joblib
import numpy as np
import pandas as pd

from spio.runtime.encoding import encode, original_names
from spio.runtime.monotone import restored
from spio.runtime.pipeline import (
    Recipe,
    apply_model,
    apply_step,
    blame,
    fit_model,
    fit_prefix,
    split_originals,
)
from spio.runtime.plans import load_plan

_DESCRIBED_ROWS = 2000


def prepare_features(
    recipe: Recipe,
    fold: Path,
    cache: BinaryIO,
    describe: bool,
    begun: Path | None = None,
    checkpoint: BinaryIO | None = None,
) -> dict[str, Any]:
    """Fit a path's prefix, and cache its output for every model that follows it.

    `checkpoint` receives all but the last step, from which a longer stack can be `begun`.
    """
    with fold.open("rb") as stream:
        X, labels, held = pickle.load(stream)
    for step in recipe.transformers:
        with blame(step):
            load_plan(recipe.code[step])
    earlier, applied, seconds = pickle.loads(begun.read_bytes()) if begun else (None, None, 0.0)
    prefix, frames = fit_prefix(recipe, X, labels, begun=earlier)
    held, originals = split_originals(prefix, held)
    held = held if applied is None else applied
    steps = [step for step in recipe.transformers if step in frames]  # that were fitted just now
    for step in steps if len(held) else ():
        if checkpoint and step == steps[-1]:
            kept = {key: part for key, part in prefix.items() if key not in (step, "encoding")}
            pickle.dump(((kept, frames[steps[-2]]), held, seconds), checkpoint, protocol=5)
        start = time.perf_counter()
        held = apply_step(prefix, step, held, originals)
        seconds += time.perf_counter() - start
    start = time.perf_counter()
    with blame(steps[-1]):
        if len(held):
            held = encode(restored(prefix, held, originals), prefix["encoding"])
        else:
            held = frames["encoded"].iloc[:0]
    seconds += time.perf_counter() - start
    with blame("feature_engineering"):
        fitted = pickle.dumps(prefix)
    # Models need no more of the prefix than this, and a text vocabulary is slow to load.
    slim = {key: prefix[key] for key in ("target", "offsets", "signs")}
    slim["names"] = original_names(prefix["encoding"])
    joblib.dump((frames["encoded"], labels, held, pickle.dumps(slim)), cache)
    outputs = {step: _describe(frames[step]) for step in steps} if describe else {}
    return {"fitted": fitted, "outputs": outputs, "predict_seconds": seconds}


def train_model(
    recipe: Recipe, cache: Path, seconds: float, y: np.ndarray | None = None
) -> dict[str, Any]:
    """`y` is given if the features may have been cached for another of several targets."""
    X, labels, held, slim = joblib.load(cache, mmap_mode="c")
    labels = labels if y is None else replace(labels, y=y)
    with blame("preprocessing"):
        load_plan(recipe.code["preprocessing"])  # it may define the target's transformer
    prefix = pickle.loads(slim)
    model = fit_model(recipe, prefix, X, labels, seconds=seconds)
    start = time.perf_counter()
    predictions = apply_model(recipe, prefix, model, held) if len(held) else np.empty(0)
    predict_seconds = time.perf_counter() - start
    estimator = model["estimator"]
    with blame("model_selection"):
        return {
            "predictions": predictions,
            "fitted": pickle.dumps(model),
            "learnt": dict(getattr(estimator, "learnt_", {})),
            "learning_seconds": float(getattr(estimator, "learning_seconds_", 0.0)),
            "importance": _importance(estimator, prefix["names"]),
            "predict_seconds": predict_seconds,
        }


def _describe(frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    frame = frame.iloc[:_DESCRIBED_ROWS]
    with blame("feature_engineering"):
        facts = zip(frame.dtypes.items(), frame.isna().mean(), frame.nunique(), strict=True)
        return {
            str(name): {"dtype": str(dtype), "missing": round(missing, 4), "distinct": distinct}
            for (name, dtype), missing, distinct in facts
        }


def _importance(estimator: Any, names: list[str]) -> dict[str, float]:
    gains = np.asarray(getattr(estimator, "feature_importances_", ()), dtype=float)
    if gains.shape != (len(names),) or not gains.sum() > 0:
        return {}
    return dict(zip(names, (gains / gains.sum()).round(6).tolist(), strict=True))
