"""The gate's jobs: one for the steps before the model, one for models.

Each runs twice, in two processes. Run 0 also probes batches, and run 1 leakage.
"""

import hashlib
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.encoding import encode, learn_encoding, original_names
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import (
    Labels,
    Prefix,
    Recipe,
    apply_model,
    apply_prefix,
    apply_step,
    blame,
    fit_model,
    fit_prefix,
    split_originals,
)
from spio.runtime.plans import load_plan
from spio.validators.probes.batches import batch_dependence, step_batch_dependence
from spio.validators.probes.chance import salted_hash, seed_globals
from spio.validators.probes.compare import prediction_floor
from spio.validators.probes.own_label import Leak, own_label_leak, random_labels

FittedPrefix = tuple[Prefix, dict[str, pd.DataFrame]]  # as `fit_prefix` gives it


def probe_prefix(
    recipe: Recipe, X: pd.DataFrame, labels: Labels, held: pd.DataFrame, run: int, singles: int
) -> dict[str, Any]:
    """With a `problem` comes the `step` at fault, or None if no step before the last shows it."""
    steps = recipe.transformers
    for step in steps:
        _load(recipe, step, run)
    seed_globals(run)
    prefix, frames = fit_prefix(recipe, X, labels)
    encoded, names = frames["encoded"], original_names(prefix["encoding"])
    whole = _matrix(apply_prefix(prefix, held))
    if run:
        problem, culprit = _leak(recipe, X, labels, (prefix, frames))
    else:
        problem = batch_dependence(
            lambda rows: _matrix(apply_prefix(prefix, rows)),
            held,
            whole,
            singles=singles,
            names=names,
        )
        culprit = problem and _batch_dependent_step(steps[:-1], (prefix, frames), held, singles)
    return {
        "problem": problem,
        "step": culprit,
        "features": np.vstack([_matrix(encoded), whole]),
        "names": names,
        "safe_names": list(encoded.columns),
        "levels": [len(levels) + 2 for levels in prefix["encoding"]["levels"].values()],
        "fingerprints": {step: _fingerprint(frames[step]) for step in steps[:-1]},
        "engineered": [b for a, b in pairwise(steps) if not frames[b].equals(frames[a])],
    }


def probe_models(
    recipes: list[Recipe],
    features: np.ndarray,
    names: list[str],
    levels: list[int],
    labels: Labels,
    run: int,
) -> list[dict[str, Any]]:
    """`features` holds the training rows, then the others; its last columns are categories."""
    width = len(names) - len(levels)
    frame = pd.DataFrame(features, columns=names)
    for name, count in zip(names[width:], levels, strict=True):
        frame[name] = pd.Categorical.from_codes(frame[name].astype(int), categories=range(count))
    X, held = frame.iloc[: len(labels.y)], frame.iloc[len(labels.y) :].reset_index(drop=True)
    return [_probe_model(recipe, X, labels, held, run) for recipe in recipes]


def _probe_model(
    recipe: Recipe, X: pd.DataFrame, labels: Labels, held: pd.DataFrame, run: int
) -> dict[str, Any]:
    prefix: Prefix = {"target": None}
    try:
        quick = getattr(_load(recipe, "model_selection", run), "QUICK", {})
        recipe = replace(recipe, params={**recipe.params, **quick})
        seed_globals(run)
        model = fit_model(recipe, prefix, X.copy(), labels)
    except PlanError as error:
        return {"error": error.reason}

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return apply_model(recipe, prefix, model, rows.copy())

    try:
        whole = predict(held)
    except PlanError as error:
        return {"invalid": error.reason}
    floor = prediction_floor(labels.y)
    problem = None if run else batch_dependence(predict, held, whole, singles=1, floor=floor)
    return {"predictions": whole, "problem": problem}


def _load(recipe: Recipe, step: str, run: int) -> Any:
    with blame(step):
        plan = load_plan(recipe.code[step])
    vars(plan).setdefault("hash", salted_hash(run))
    return plan


def _leak(
    recipe: Recipe, X: pd.DataFrame, labels: Labels, real: FittedPrefix
) -> tuple[str | None, str | None]:
    noise = random_labels(labels.y)
    refits: dict[bytes, FittedPrefix] = {}  # the search for the step at fault flips the same labels

    def leak_in(output: str) -> Leak | None:
        def features(y: np.ndarray) -> pd.DataFrame:
            if y.tobytes() not in refits:
                seed_globals(1)
                # The inner splits stay the true labels', so a flip moves no row to another fold.
                refits[y.tobytes()] = fit_prefix(recipe, X, replace(labels, y=y, strata=labels.y))
            return _numbers(refits[y.tobytes()], output)

        return own_label_leak(features, noise, features(noise.y), _numbers(real, output))

    if (leak := leak_in("encoded")) is None:
        return None, None
    # Later steps may rename or mix the column, so each step's own output is probed.
    for step in recipe.transformers[:-1]:
        with suppress(PlanError):
            if first := leak_in(step):
                return str(first), step
    return str(leak), None


def _batch_dependent_step(
    steps: list[str], fitted: FittedPrefix, held: pd.DataFrame, singles: int
) -> str | None:
    prefix, frames = fitted
    held, originals = split_originals(prefix, held)
    with suppress(PlanError):
        for step in steps:
            if step_batch_dependence(prefix, step, held, originals, frames[step], singles):
                return step
            held = apply_step(prefix, step, held, originals)
    return None


def _numbers(fitted: FittedPrefix, output: str) -> pd.DataFrame:
    """The training rows as a step left them, or as "encoded", under the plans' column names."""
    encoding, frame = fitted[0]["encoding"], fitted[1][output]
    if output != "encoded":
        with blame(output):
            encoding = learn_encoding(frame)
            frame = encode(frame, encoding)
    frame = pd.DataFrame(_matrix(frame), columns=original_names(encoding))
    return frame.loc[:, ~frame.columns.duplicated()]


def _matrix(encoded: pd.DataFrame) -> np.ndarray:
    # A category's levels are its codes, so this keeps them.
    return encoded.to_numpy(dtype=np.float32)


def _fingerprint(frame: pd.DataFrame) -> str:
    """It only decides which step is blamed when two fits differ."""
    numbers = frame.select_dtypes("number").to_numpy(dtype=np.float32, na_value=np.nan)
    others = frame.select_dtypes(exclude="number").to_numpy(dtype=object).tolist()
    return hashlib.sha1(numbers.tobytes() + ascii([list(frame), others]).encode()).hexdigest()
