"""Validators that spoil the data in one way each, and measure the harm."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spio.validators.columns import closest_pair, continuous
from spio.validators.examination import Examination
from spio.validators.finding import Finding, failed, not_applicable, passed

# In skill, the share of a constant's error that a model removes.
_BEARABLE_LOSS, _BEARABLE_FOR_BLANKS, _FLATTERY = 0.15, 0.30, 0.05
_EXTREME = 100  # standard deviations, as a slip of units gives


def missing_values(exam: Examination) -> Finding:
    name, blanked = "missing_values", exam.main.facts["blanked"]
    penalty = 0.15 if exam.case.X.isna().any(axis=None) else 0.05
    if isinstance(blanked, str):
        return failed(name, f"With 5% of the cells blank, it fails: {blanked}", penalty)
    before = exam.probed.skill(exam.main.predictions[: len(blanked)])
    after = exam.probed.skill(blanked)
    evidence = f"With 5% of the cells blank, {_harm(before, after)}"
    if before - after > _BEARABLE_FOR_BLANKS:
        return failed(name, f"{evidence} Fill blanks with a typical value.", penalty)
    return passed(name, evidence)


def correlation(exam: Examination) -> Finding:
    rows = exam.control[0]
    if (pair := closest_pair(rows.X)) is None:
        return not_applicable("correlation", "no two measurements correlate at 0.9 or more.")
    first, second, r = pair
    source, other = rows.X[first], rows.X[second]
    jitter = np.random.default_rng([0, 23]).normal(scale=1e-3, size=len(source))
    standard = np.sign(r) * (source - source.mean()) / source.std() + jitter
    copy = (other.mean() + other.std() * standard).fillna(other)
    if other.min() >= 0 > copy.min():  # the code may take its logarithm
        copy += other.min() - copy.min()
    return _after_refit(
        exam,
        "correlation",
        rows.X.assign(**{second: copy}),
        f"With {second!r} made a near-copy of {first!r} in training (they correlate at {r:.2f})",
        "Regularise the model, or keep one of the two.",
        0.10,
    )


def distribution(exam: Examination) -> Finding:
    X = exam.control[0].X
    if not (names := continuous(X)):
        return not_applicable("distribution", "no column is a measurement.")
    rng, spoilt = np.random.default_rng(0), {}
    for name in names:
        values = X[name].to_numpy(float, na_value=np.nan, copy=True)
        values[rng.permutation(len(X))[: max(1, len(X) // 100)]] += _EXTREME * X[name].std()
        spoilt[name] = values
    return _after_refit(
        exam,
        "distribution",
        X.assign(**spoilt),
        "With extreme values in 1% of the training cells",
        "Clip or rank the numbers, or use trees.",
        0.08,
    )


def duplicates(exam: Examination) -> Finding:
    case, predictions = exam.case, exam.main.predictions
    names = [name for name in case.X if name not in case.identifiers] or list(case.X)
    seen, held = (pd.util.hash_pandas_object(X[names], index=False) for X in (case.X, case.held))
    repeated = held.isin(seen).to_numpy()
    if repeated.sum() < 5 or (~repeated).sum() < 5:
        count = f"{repeated.sum()} of {len(repeated)}"
        return not_applicable("duplicates", f"{count} held-out rows repeat a training row.")
    fresh = replace(case.scale, y=case.held_y[~repeated]).skill(predictions[~repeated])
    errors = case.scale.squared_errors(predictions)
    new, old = errors[~repeated], errors[repeated]
    noise = np.sqrt(new.var() / len(new) + old.var() / len(old))
    evidence = (
        f"{len(old)} of {len(errors)} held-out rows repeat a training row. Without them, "
        f"{_harm(exam.skill, fresh)}"
    )
    if exam.skill - fresh > _FLATTERY and new.mean() - old.mean() > 3 * noise:
        return failed("duplicates", f"{evidence} Remove repeated rows before splitting.", 0.08)
    return passed("duplicates", evidence)


def _after_refit(
    exam: Examination, name: str, X: pd.DataFrame, situation: str, advice: str, penalty: float
) -> Finding:
    rows, control = exam.control
    trial = exam.refit(replace(rows, X=X))
    if trial.fault:
        return failed(name, f"{situation}, it fails: {trial.reason}", penalty)
    before, after = (exam.case.scale.skill(each.predictions) for each in (control, trial))
    evidence = f"{situation}, {_harm(before, after)}"
    if before - after > _BEARABLE_LOSS:
        return failed(name, f"{evidence} {advice}", penalty)
    return passed(name, evidence)


def _harm(before: float, after: float) -> str:
    return f"the share of a constant's error that it removes goes from {before:.0%} to {after:.0%}."
