"""The probes of a full examination. Each fits the code afresh, and none gets a held-out label."""

import io
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from spio.runtime.encoding import encode, learn_encoding
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import blame
from spio.validators.probes.batches import batch_dependence
from spio.validators.probes.chance import seed_globals
from spio.validators.probes.compare import prediction_floor
from spio.validators.probes.custom_rules import measure
from spio.validators.probes.model_inputs import model_inputs
from spio.validators.probes.outputs import predictions_in
from spio.validators.probes.own_label import Leak, own_label_leak, random_labels
from spio.validators.probes.subjects import Apply, Rows, Subject
from spio.validators.probes.watch import chosen_settings, watching

Fit = Callable[[Rows], Apply]
Facts = dict[str, Any]
Probe = Callable[..., Facts]  # a top-level function of a Fit, the Rows and its own arguments

PROBED_ROWS = 500
_PRINTED = 4000
_PLAINLY_THE_LABEL, _ENOUGH_ROWS = 0.8, 40


def watched(
    probe: Probe, subject: Subject, rows: Rows, seed: int, private: Sequence[str], **given: Any
) -> Facts:
    """Do one probe. What the code tried is reported even if it then failed."""
    warnings.simplefilter("ignore")
    watch, printed = watching(), io.StringIO()
    watch.private = set(map(os.path.realpath, private))
    facts: Facts = {}
    fault, reason = None, ""
    try:
        # Work that joblib sent to other processes would go unwatched.
        with parallel_config("sequential"):
            facts = probe(partial(_fit, subject, seed, printed), rows, **given)
    except PlanError as error:
        fault, reason = error.step, error.reason
    return {
        "facts": facts,
        "fault": fault,
        "reason": reason,
        "printed": printed.getvalue()[:_PRINTED],
        "altered": sorted(set(watch.altered)),
        "trespasses": sorted(set(watch.trespasses)),
    }


def _fit(subject: Subject, seed: int, printed: io.StringIO, rows: Rows) -> Apply:
    watching().reset()
    seed_globals(seed)
    apply = subject.fit(rows, watching(), seed, printed)

    def checked(X: pd.DataFrame) -> np.ndarray:
        with blame("correctness"):
            return apply(X.reset_index(drop=True))

    return checked


def predict(fit: Fit, rows: Rows, held: pd.DataFrame, shown_first: bool = False) -> Facts:
    apply = fit(rows)
    if shown_first:
        with suppress(PlanError):
            apply(rows.visible)
    return {"outputs": apply(held) if len(held) else None}


def observe(
    fit: Fit, rows: Rows, held: pd.DataFrame, blanked: pd.DataFrame, columns: Sequence[str]
) -> Facts:
    """One fit, and all that can be learnt from asking it questions."""
    apply, watch = fit(rows), watching()
    with watch.asking() as asked:
        outputs = apply(held)
    models = [fitted for fitted in asked.values() if fitted.model]
    facts: Facts = {
        "outputs": outputs,
        "models": [[model.name, chosen_settings(model.estimator())] for model in models[:20]],
        "classes": sorted(watch.classes),
        "packages": sorted(watch.packages),
        "fits": watch.fits,
        "configurations": max(map(len, watch.configurations.values()), default=0),
        "splits": list(watch.splits),
    }
    few, floor = held.iloc[:PROBED_ROWS].reset_index(drop=True), prediction_floor(rows.y)
    facts["batch"] = batch_dependence(apply, few, outputs[: len(few)], singles=8, floor=floor)
    order = np.random.default_rng(0).permutation(len(few))
    facts["permuted"] = {
        name: _attempt(apply, few.assign(**{name: few[name].take(order).set_axis(few.index)}))
        for name in columns
    }
    facts["unpermuted"] = _attempt(apply, few)
    facts["blanked"] = _attempt(apply, blanked)
    facts["training"] = _attempt(apply, rows.X.iloc[spread_out(len(rows.X))])
    return facts


def spread_out(rows: int) -> slice:
    """Up to PROBED_ROWS of them, from first to last."""
    return slice(None, None, -(-rows // PROBED_ROWS))


def _attempt(apply: Apply, X: pd.DataFrame) -> np.ndarray | str:
    try:
        return predictions_in(apply(X))
    except PlanError as error:
        return error.reason


def own_label(fit: Fit, rows: Rows) -> Facts:
    def inputs(y: np.ndarray) -> tuple[pd.DataFrame, dict[str, float]]:
        apply = fit(replace(rows, y=y))
        with watching().asking() as asked, suppress(PlanError):
            apply(rows.X.iloc[:3])
        return model_inputs(asked.values(), y)

    noise = random_labels(rows.y)
    frame, apart = inputs(noise.y)
    leak = None
    if frame.shape[1]:
        leak = own_label_leak(lambda y: inputs(y)[0], noise, frame, inputs(rows.y)[0])
    strongest = max(apart, key=lambda name: abs(apart[name]), default=None)
    # With more classes, the rows that keep their labels would agree with honest features.
    conclusive = len(noise.rows) >= max(_ENOUGH_ROWS, 0.9 * len(rows.y))
    if not leak and conclusive and strongest and abs(apart[strongest]) >= _PLAINLY_THE_LABEL:
        leak = Leak(strongest, apart[strongest], flipped=False)
    return {"leak": leak and str(leak), "seen": bool(frame.shape[1] or apart)}


def custom_rules(fit: Fit, rows: Rows, **given: Any) -> Facts:
    apply = fit(rows)
    return measure(lambda X: predictions_in(apply(X)), **given)


def booster(X: pd.DataFrame, y: np.ndarray, held: pd.DataFrame, n_classes: int) -> np.ndarray:
    """The yardstick: an untuned booster on the columns as they are. It runs unwatched."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    encoding = learn_encoding(X)
    X, held = encode(X, encoding), encode(held, encoding)
    learner = LGBMClassifier if n_classes else LGBMRegressor
    model = learner(n_estimators=50, max_depth=3, random_state=0, n_jobs=1, verbose=-1).fit(X, y)
    if not n_classes:
        return np.asarray(model.predict(held))
    proba = np.zeros((len(held), n_classes))
    proba[:, np.unique(y)] = model.predict_proba(held)  # type: ignore[union-attr]
    return proba
