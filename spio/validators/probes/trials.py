"""The jobs of a full examination. Each fits the code afresh, and none gets a held-out label."""

import io
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from spio.runtime.errors import PlanError
from spio.validators.probes import custom_rules
from spio.validators.probes.batches import batch_dependence
from spio.validators.probes.chance import seed_globals
from spio.validators.probes.compare import prediction_floor
from spio.validators.probes.model_inputs import model_inputs
from spio.validators.probes.outputs import predictions_in
from spio.validators.probes.own_label import Leak, own_label_leak, random_labels
from spio.validators.probes.subjects import Apply, Rows, Subject, fault
from spio.validators.probes.watch import chosen_settings, watching

Fit = Callable[[Rows], Apply]
Facts = dict[str, Any]

PROBED_ROWS = 500
_PRINTED = 4000
_PLAINLY_THE_LABEL, _ENOUGH_ROWS = 0.8, 40


def run(
    probe: str, subject: Subject, rows: Rows, seed: int, private: Sequence[str], **given: Any
) -> Facts:
    """Do one probe. What the code tried is reported even if it then failed."""
    warnings.simplefilter("ignore")
    watch, printed = watching(), io.StringIO()
    watch.private = set(map(os.path.realpath, private))
    facts: Facts = {}
    failure = None
    try:
        # Work that joblib sent to other processes would go unwatched.
        with parallel_config("sequential"):
            facts = _PROBES[probe](partial(_fit, subject, seed, printed), rows, **given)
    except PlanError as error:
        failure = [error.step, error.reason]
    return {
        "facts": facts,
        "failure": failure,
        "printed": printed.getvalue()[:_PRINTED],
        "altered": sorted(set(watch.altered)),
        "trespasses": sorted(set(watch.trespasses)),
    }


def _fit(subject: Subject, seed: int, printed: io.StringIO, rows: Rows) -> Apply:
    watching().reset()
    seed_globals(seed)
    apply = subject.fit(rows, watching(), seed, printed)

    def checked(X: pd.DataFrame) -> np.ndarray:
        with fault("correctness"):
            return apply(X.reset_index(drop=True))

    return checked


def _predict(fit: Fit, rows: Rows, held: pd.DataFrame, shown_first: bool = False) -> Facts:
    apply = fit(rows)
    if shown_first:
        with suppress(PlanError):
            apply(rows.visible)
    return {"outputs": apply(held) if len(held) else None}


def _observe(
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


def _own_label(fit: Fit, rows: Rows) -> Facts:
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


def _house_rules(
    fit: Fit, rows: Rows, held: pd.DataFrame, validators: Mapping[str, Any], timed: bool
) -> Facts:
    apply = fit(rows)
    return custom_rules.measure(lambda X: predictions_in(apply(X)), held, validators, timed)


_PROBES: dict[str, Callable[..., Facts]] = {
    "predict": _predict,
    "observe": _observe,
    "own_label": _own_label,
    "custom_rules": _house_rules,
}
