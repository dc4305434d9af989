"""Validators of the model itself: what was fitted, at what cost, and to what gain."""

from typing import Any

import numpy as np

from spio.validators import verdicts
from spio.validators.examination import Examination
from spio.validators.finding import Finding, failed, not_applicable, not_checked, passed

_MOST_CONFIGURATIONS = 12  # in one step; more is a parameter search, however it is written
_SHUFFLES, _LUCK = 200, 0.05
_BEHIND_THE_BOOSTER = 0.05  # in skill
_TREES = ("n_estimators", "iterations", "num_iterations")


def model_eval(exam: Examination) -> Finding:
    return verdicts.model_eval(exam.skill)


def model_choice(exam: Examination) -> Finding:
    """It must beat a constant, and beat its own predictions given to the wrong rows."""
    scale, predictions = exam.case.scale, exam.main.predictions
    loss = scale.loss(predictions)
    if not np.isfinite(loss):
        return not_checked(
            "model_choice", f"{scale.metric.name} is undefined on the held-out rows."
        )
    constant = scale.metric.from_loss(scale.ends()[0])
    scores = f"Held-out {scale.metric.name} is {exam.score:.4g}; a constant gets {constant:.4g}."
    if exam.skill <= 1e-9:
        return failed("model_choice", f"{scores} That is no gain.", 0.15)
    rng = np.random.default_rng(0)
    luck = np.mean([scale.loss(rng.permutation(predictions)) <= loss for _ in range(_SHUFFLES)])
    if luck > _LUCK:
        evidence = f"{scores} With the rows shuffled it does as well {luck:.0%} of the time."
        return failed("model_choice", evidence, 0.15)
    return passed("model_choice", scores)


def baseline_comparison(exam: Examination) -> Finding:
    name, booster = "baseline_comparison", exam.prober.booster
    if exam.case.copies:
        return not_applicable(name, f"a booster would read the target off {exam.case.copies[0]!r}.")
    if isinstance(booster, str):
        return not_applicable(name, f"a booster cannot be fitted on these rows: {booster}")
    skill = exam.case.scale.skill(booster)
    evidence = (
        f"It removes {exam.skill:.0%} of a constant's error; 50 untuned trees of depth 3 remove "
        f"{skill:.0%}."
    )
    if skill - exam.skill > _BEHIND_THE_BOOSTER:
        return failed(name, evidence, 0.08)
    return passed(name, evidence)


def hyperparameters(exam: Examination) -> Finding:
    name = "hyperparameters"
    if not exam.models:
        return not_applicable(name, "no library's learner makes the predictions.")
    extremes = {
        f"{model}({key}={value})"
        for model, settings in exam.models
        for key, value in settings.items()
        if _extreme(key, value)
    }
    if extremes:
        evidence = f"Extreme settings: {', '.join(sorted(extremes))}."
        return failed(name, evidence, 0.05 * min(3, len(extremes)))
    if not any(settings for _, settings in exam.models):
        return failed(name, f"{exam.models[0][0]} has the library's defaults throughout.", 0.03)
    model, settings = next(pair for pair in exam.models if pair[1])
    return passed(name, f"{model} has {', '.join(f'{k}={v}' for k, v in settings.items())}.")


def efficiency(exam: Examination) -> Finding:
    main, half = exam.main, exam.prober.seconds / 2
    count = main.facts["configurations"]
    evidence = (
        f"Model fits: {main.facts['fits']}; settings tried in one step: {count}; CPU time: "
        f"{main.cpu_seconds:.1f} s; peak memory: {main.peak_bytes / 2**20:.0f} MB."
    )
    penalty = 0.30 * min(1.0, max(0.0, main.cpu_seconds / half - 1))
    if penalty:
        evidence += f" That is over half of the {2 * half:g} s allowed."
    if count > _MOST_CONFIGURATIONS:
        evidence, penalty = f"{evidence} That is a parameter search.", penalty + 0.10
    return failed("efficiency", evidence, penalty) if penalty else passed("efficiency", evidence)


def split_quality(exam: Examination) -> Finding:
    name, case = "split_quality", exam.case
    splits = [
        (splitter, fit, held)
        for splitter, fit, held in exam.main.facts["splits"]
        if len(fit) and len(held) and 0 <= min(*fit, *held) <= max(*fit, *held) < len(case.y)
    ]
    if not splits:
        return not_applicable(name, "it makes no split of its own.")
    for splitter, fit, held in splits:
        if case.times is not None and (late := (case.times[fit] > case.times[held].min()).sum()):
            evidence = f"{splitter} trains on {late} rows that are later than rows it holds out."
            return failed(name, f"{evidence} Split by time.", 0.15)
        if case.groups is not None and len(
            both := np.intersect1d(case.groups[fit], case.groups[held])
        ):
            evidence = f"{splitter} puts {len(both)} groups on both sides of a split."
            return failed(name, f"{evidence} Split by group.", 0.15)
    splitter, fit, held = splits[0]
    share = len(held) / (len(fit) + len(held))
    if len(splits) == 1 and not 0.095 <= share <= 0.505:
        return failed(
            name, f"{splitter} holds out {share:.0%} of the rows; 10 to 50% is sound.", 0.10
        )
    return passed(name, f"Its splits by {splitter} respect whatever time and groups are declared.")


def feature_importance(exam: Examination) -> Finding:
    """Permutation importance, computed here. It fails a model that leans on an identifier."""
    name, before = "feature_importance", exam.main.facts["unpermuted"]
    permuted = {k: v for k, v in exam.main.facts["permuted"].items() if not isinstance(v, str)}
    if isinstance(before, str) or not permuted:
        return failed(name, "It fails when a column's values are permuted.", 0.04)
    skill = exam.probed.skill(before)
    loses = {column: skill - exam.probed.skill(after) for column, after in permuted.items()}
    moves = {column: np.abs(after - before).mean() for column, after in permuted.items()}
    top = sorted(loses, key=lambda column: -loses[column])[:5]
    listed = ", ".join(f"{column!r} {loses[column]:.2f}" for column in top)
    evidence = f"Skill lost when a column is permuted: {listed}."
    for column in exam.case.identifiers:
        share = moves.get(column, 0.0) / (sum(moves.values()) or 1.0)
        if share > 0.1 and loses[column] < 0.1 and exam.used[column]:
            lean = f"The identifier {column!r} drives {share:.0%} of the predictions, to no gain."
            return failed(name, f"{lean} Leave it out. {evidence}", 0.04)
    return passed(name, evidence)


def _extreme(key: str, value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    if key == "learning_rate":
        return value >= 1
    return value <= 5 if key in _TREES else key in ("max_depth", "depth") and value >= 50
