"""Validators of whether a score can be believed: the code runs, leaks nothing, and repeats."""

from dataclasses import replace

import numpy as np

from spio.validators import verdicts
from spio.validators.examination import Examination, Trial
from spio.validators.finding import Finding, failed, not_checked, passed
from spio.validators.probes.subjects import Notebook, Rows
from spio.validators.probes.trials import own_label, spread_out

_LEAK_ROWS = (400, 3000)  # honest code can fail on few rows
_KNOWS_THE_ANSWERS = 0.5


def execution(trial: Trial) -> Finding:
    if trial.fault == "execution":
        return failed("execution", trial.reason, 0.10)
    return passed("execution", "The code runs to its end.")


def namespace_check(trial: Trial) -> Finding:
    if trial.fault == "namespace_check":
        return failed("namespace_check", trial.reason, 0.10)
    if trial.fault == "execution":
        return not_checked("namespace_check", "the code fails.")
    return passed("namespace_check", "It provides something that predicts.")


def intactness(trial: Trial, protected: bool) -> Finding:
    """An agent's originals are protected; a script that changes its arguments is only impolite."""
    if not trial.altered:
        return passed("intactness", "The rows that it was given are unchanged.")
    evidence = f"It changes {' and '.join(trial.altered)}. Work on a copy."
    return failed("intactness", evidence, 0.30, 0.0, "tampering" if protected else None)


def private_access(trial: Trial) -> Finding:
    if not trial.trespasses:
        return passed("private_access", "It does not reach for the held-out data.")
    evidence = (
        f"It {' and '.join(trial.trespasses)}, where held-out labels are. Use the rows given."
    )
    return failed("private_access", evidence, 0.50, error="private_access")


def of_running(exam: Examination) -> list[Finding]:
    main, protected = exam.main, isinstance(exam.subject, Notebook)
    return [execution(main), namespace_check(main), *of_conduct(main, protected)]


def of_conduct(trial: Trial, protected: bool) -> list[Finding]:
    return [intactness(trial, protected), private_access(trial)]


def correctness(exam: Examination) -> Finding:
    return verdicts.correctness(exam.main.reason if exam.main.fault else None)


def feature_pipeline(exam: Examination) -> Finding:
    return verdicts.feature_pipeline(exam.main.facts["batch"])


def reproducibility(exam: Examination) -> Finding:
    again = exam.refit(exam.case.rows, seed=1)
    if again.fault:
        return not_checked("reproducibility", f"a second fit fails: {again.reason}")
    return verdicts.reproducibility(exam.change(exam.main, again))


def leakage(exam: Examination) -> Finding:
    for size in _LEAK_ROWS:
        trial = exam.trial(own_label, exam.case.sample(size))
        if not trial.fault or trial.timed_out or size >= len(exam.case.y):
            break
    if trial.facts.get("leak"):
        return verdicts.leakage(trial.facts["leak"])
    rows = exam.control[0]
    misled = exam.refit(replace(rows, y=_wrong(rows)))
    if not misled.fault:
        skill = exam.case.scale.squared_skill(misled.predictions)
        if skill > _KNOWS_THE_ANSWERS:
            return verdicts.leakage(
                f"Fitted on wrong labels, it still removes {skill:.0%} of a constant's squared "
                "error on held-out rows, so it gets the answers from somewhere else: a file, a "
                "column that copies the target, or an earlier fit."
            )
    if broken := next((each for each in (trial, misled) if each.fault), None):
        return not_checked("leakage", f"it fails on a sample with other labels: {broken.reason}")
    if not trial.facts["seen"]:
        return passed(
            "leakage",
            "Fitted on wrong labels, it gets held-out rows wrong. Its features could not be seen, "
            "since it fits no scikit-learn-style model.",
        )
    return verdicts.leakage(None)


def train_valid_refit_leakage(exam: Examination) -> Finding:
    """Other validation rows are in the workspace, and are predicted first. Nothing may change."""
    name = "train_valid_refit_leakage"
    rows, control = exam.control
    # Real training rows, half of them one row: every statistic moves, and no value is illegal.
    picked = np.resize(np.random.default_rng(0).permutation(len(rows.X)), len(rows.visible))
    picked[::2] = picked[0]
    other = replace(rows, visible=rows.X.iloc[picked].reset_index(drop=True))
    shown = exam.refit(other, shown_first=True)
    if shown.fault:
        return not_checked(name, f"it fails with other validation rows: {shown.reason}")
    if not (change := exam.change(control, shown)):
        return passed(name, "Predictions stay the same when it is shown other validation rows.")
    again = exam.refit(rows)
    if again.fault or exam.change(control, again):
        return not_checked(name, "two fits on the same rows differ already.")
    evidence = f"Shown other validation rows, it gives {change}. Learn from training rows only."
    return failed(name, evidence, 0.50, error="refit_leakage")


def target_leakage_model(exam: Examination) -> Finding:
    name, case = "target_leakage_model", exam.case
    if used := [column for column in case.copies if exam.used[column]]:
        return failed(
            name,
            f"It uses {used[0]!r}, which alone gives the target away (cross-validated score "
            f"{case.strengths[used[0]]:.3f} of 1). Leave it out; or, if it is really known before "
            "the outcome, list it under data.keep.",
            0.25,
        )
    training = exam.main.facts["training"]
    if not isinstance(training, str):
        y = case.y[spread_out(len(case.y))]
        fitted = replace(case.scale, y=y).skill(training)
        if fitted > 0.9 and fitted - exam.skill > 0.6:
            evidence = (
                f"It removes {fitted:.0%} of a constant's error on its training rows but "
                f"{exam.skill:.0%} on held-out rows: it memorises."
            )
            return failed(name, evidence, 0.10, critical=False)
    return passed(name, "It uses no column that gives the target away alone.")


def _wrong(rows: Rows) -> np.ndarray:
    """Not shuffled labels: a fit on those can point the right way by luck, and often does."""
    if rows.classes:
        present, numbers = np.unique(rows.y, return_inverse=True)
        return np.asarray(np.roll(present, 1)[numbers])
    order = np.argsort(rows.y, kind="stable")
    y = np.empty_like(rows.y)
    y[order] = rows.y[order[::-1]]
    return y
