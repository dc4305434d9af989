"""The gate's jobs: one for the steps before the model, one for models.

Each runs twice, in two processes. Run 0 also probes batches, and run 1 leakage.
"""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.encoding import original_names
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import (
    Labels,
    Prefix,
    Recipe,
    apply_model,
    apply_prefix,
    blame,
    fit_model,
    fit_prefix,
)
from spio.runtime.plans import load_plan
from spio.validators.probes.batches import batch_dependence
from spio.validators.probes.chance import salted_hash, seed_globals
from spio.validators.probes.compare import prediction_floor
from spio.validators.probes.own_label import own_label_leak, random_labels


def probe_prefix(
    recipe: Recipe, X: pd.DataFrame, labels: Labels, held: pd.DataFrame, run: int, singles: int
) -> dict[str, Any]:
    for module in recipe.transformers:
        _load(recipe, module, run)
    seed_globals(run)
    prefix, frames = fit_prefix(recipe, X, labels)
    encoded, names = frames["encoded"], original_names(prefix["encoding"])
    whole = _matrix(apply_prefix(prefix, held))
    seen: dict[str, Any] = {
        "features": np.vstack([_matrix(encoded), whole]),
        "names": names,
        "safe_names": list(encoded.columns),
        "levels": [len(levels) + 2 for levels in prefix["encoding"]["levels"].values()],
        "preprocessed": _fingerprint(frames["preprocessing"]),
        "engineered": not frames["feature_engineering"].equals(frames["preprocessing"]),
    }
    if run:
        seen["problem"], seen["module"] = _leak(recipe, X, labels, prefix, frames)
        return seen
    seen["problem"] = batch_dependence(
        lambda rows: _matrix(apply_prefix(prefix, rows)), held, whole, singles=singles, names=names
    )
    at_fault = seen["problem"] and _preprocessing_depends_on_batch(prefix, held, singles)
    seen["module"] = "preprocessing" if at_fault else "feature_engineering"
    return seen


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
        model = fit_model(recipe, prefix, X.copy(deep=False), labels)
    except PlanError as error:
        return {"error": error.reason}

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return apply_model(recipe, prefix, model, rows.copy(deep=False))

    try:
        whole = predict(held)
    except PlanError as error:
        return {"invalid": error.reason}
    floor = prediction_floor(labels.y)
    problem = None if run else batch_dependence(predict, held, whole, singles=1, floor=floor)
    return {"predictions": whole, "problem": problem}


def _load(recipe: Recipe, module: str, run: int) -> Any:
    with blame(module):
        plan = load_plan(recipe.code[module])
    vars(plan).setdefault("hash", salted_hash(run))
    return plan


def _leak(
    recipe: Recipe, X: pd.DataFrame, labels: Labels, prefix: Prefix, real: dict[str, pd.DataFrame]
) -> tuple[str | None, str]:
    preprocessed = []

    def features(y: np.ndarray) -> pd.DataFrame:
        seed_globals(1)
        # The inner splits stay those of the true labels, so a flip moves no row to another fold.
        refitted, frames = fit_prefix(recipe, X, replace(labels, y=y, strata=labels.y))
        preprocessed.append(frames["preprocessing"])
        return _named(refitted, frames)

    noise = random_labels(labels.y)
    leak = own_label_leak(features, noise, features(noise.y), _named(prefix, real))
    if leak is None:
        return None, "feature_engineering"
    # The fault lies upstream if the column was there already, and already moved with the labels.
    before, after = (frame.get(leak.column) for frame in preprocessed[:2])
    upstream = before is not None and not before.equals(after)
    return str(leak), "preprocessing" if upstream else "feature_engineering"


def _named(prefix: Prefix, frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    frame = pd.DataFrame(_matrix(frames["encoded"]), columns=original_names(prefix["encoding"]))
    return frame.loc[:, ~frame.columns.duplicated()]


def _matrix(encoded: pd.DataFrame) -> np.ndarray:
    # A category's levels are its codes, so this keeps them.
    return encoded.to_numpy(dtype=np.float32)


def _fingerprint(frame: pd.DataFrame) -> str:
    """Of the numbers and the column names. It only decides which of two plans is blamed."""
    numbers = frame.select_dtypes("number").to_numpy(dtype=np.float32, na_value=np.nan)
    return hashlib.sha1(numbers.tobytes() + repr(list(frame.columns)).encode()).hexdigest()


def _preprocessing_depends_on_batch(prefix: Prefix, held: pd.DataFrame, singles: int) -> bool:
    def apply(rows: pd.DataFrame) -> np.ndarray:
        with blame("preprocessing"):
            frame = pd.DataFrame(prefix["preprocessing"].transform(rows.copy()))
            numbers = frame.select_dtypes("number")
            others = frame.drop(columns=numbers.columns).astype(object).map(lambda v: hash(str(v)))
            return np.hstack([numbers.to_numpy(float, na_value=np.nan), others.to_numpy(float)])

    try:
        return batch_dependence(apply, held, apply(held), singles=singles) is not None
    except PlanError:
        return False
