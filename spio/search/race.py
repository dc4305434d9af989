"""Races one module's plans fold by fold, and drops the losers early."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from spio.core.evidence import Failed, Outcome, Scored
from spio.core.plan import Plan, PlanPath
from spio.ensembles.greedy import greedy
from spio.ensembles.vote import combine

if TYPE_CHECKING:
    from spio.search.lab import Lab

_BEYOND_NOISE = 1.0  # standard errors by which a prefix must beat the one that it would replace
_CLEAR = 3.0  # standard errors that end a race early


def contest(lab: "Lab", plans: Sequence[Plan]) -> list[Outcome]:
    """Measure plans of one module as far as they deserve, and record a verdict on each."""
    if not plans:
        return []
    if plans[0].module == "tuning":
        from spio.search.tune import tune

        return tune(lab, plans)
    if plans[0].module == "model_selection":
        return race_models(lab, plans, [lab.path_for(plan) for plan in plans])
    return _race_prefixes(lab, plans)


def _race_prefixes(lab: "Lab", plans: Sequence[Plan]) -> list[Outcome]:
    """The baseline model is the cheap learner that judges preprocessing and features."""
    base, paths = lab.base, [_with_features(lab, plan) for plan in plans]
    outcomes: dict[str, Outcome] = {}
    gains = {}
    alive = paths
    for folds in lab.folds.rungs(lab.folds.race):
        lab.queue((path, fold) for fold in lab.folds.race for path in (base, *alive))
        *measured, rival = lab.measure([*alive, base], folds)
        outcomes |= {outcome.path.key: outcome for outcome in measured}
        alive = [outcome.path for outcome in measured if isinstance(outcome, Scored)]
        if not isinstance(rival, Scored):
            alive = []
        for path in alive:
            gains[path.key] = lab.judge(folds).gain(lab.oof(path, folds), lab.oof(base, folds))
        alive = [path for path in alive if gains[path.key].mean > 0]
        if not alive or any(gains[p.key].mean > _CLEAR * gains[p.key].noise for p in alive):
            break
    lab.queue()
    winners = [p for p in alive if gains[p.key].mean > _BEYOND_NOISE * gains[p.key].noise]
    lab.base = max(winners, key=lambda path: gains[path.key].mean, default=base)
    for plan, path in zip(plans, paths, strict=True):
        gain = gains[path.key].mean if path.key in gains else None
        _verdict(lab, plan, outcomes[path.key], path in winners, gain)
    return [replace(outcomes[path.key], path=path) for path in paths]


def _with_features(lab: "Lab", plan: Plan) -> PlanPath:
    """Built-in preprocessing keeps the columns, so it is tried under the best features so far."""
    features = lab.base["feature_engineering"]
    builtin = plan.source == features.source == "builtin"
    if plan.module == "preprocessing" and builtin and not features.baseline:
        lab.add(plan)
        return lab.path_for(replace(features, parent=plan.id, round=plan.round))
    return lab.path_for(plan)


def race_models(lab: "Lab", plans: Sequence[Plan], paths: Sequence[PlanPath]) -> list[Outcome]:
    """A path goes on to all the core folds if it might lead, or might improve the ensemble."""
    core = lab.folds.core
    if lab.leader not in lab.finished():
        lab.queue((path, core[0]) for path in paths)
        lab.complete([lab.base])
    rivals = lab.finished()
    outcomes: dict[str, Outcome] = {}
    alive = list(paths)
    for folds in lab.folds.rungs(core):
        if outcomes:
            alive = _affordable(lab, alive)
        lab.queue((path, fold) for path in alive for fold in core)
        outcomes |= {outcome.path.key: outcome for outcome in lab.measure(alive, folds)}
        alive = [path for path in alive if isinstance(outcomes[path.key], Scored)]
        if rivals and folds != core:
            blend = ensemble_of(lab, rivals, folds)
            alive = [path for path in alive if _promising(lab, path, rivals[0], blend, folds)]
    lab.queue()
    for plan, path in zip(plans, paths, strict=True):
        outcome, gain = outcomes[path.key], None
        if rivals and isinstance(outcome, Scored):
            folds = tuple(fold for fold in core if fold in outcome.losses)
            gain = lab.judge(folds).gain(lab.oof(path, folds), lab.oof(rivals[0], folds)).mean
        _verdict(lab, plan, outcome, path in alive, gain)
    return [replace(outcomes[path.key], path=path) for path in paths]


def ensemble_of(lab: "Lab", paths: Sequence[PlanPath], folds: Sequence[int]) -> np.ndarray:
    """What the best blend of these paths predicts on these folds."""
    judge, predictions = lab.judge(folds), [lab.oof(path, folds) for path in paths]
    essences = np.array([judge.essence(prediction) for prediction in predictions])
    rows = np.ones(len(judge.y)) if judge.weights is None else judge.weights
    return combine(predictions, greedy(essences, judge.smooth, rows))


def _promising(
    lab: "Lab", path: PlanPath, best: PlanPath, blend: np.ndarray, folds: Sequence[int]
) -> bool:
    judge, predictions = lab.judge(folds), lab.oof(path, folds)
    alone = judge.gain(predictions, lab.oof(best, folds))
    if alone.mean > -0.5 * alone.noise:
        return True
    joined = judge.gain(combine([blend, predictions], [0.85, 0.15]), blend)
    return lab.settings.optimizer.name == "e" and joined.mean > -0.5 * joined.noise


def _affordable(lab: "Lab", paths: Sequence[PlanPath]) -> list[PlanPath]:
    """Half a path is worth nothing, so start only those that can be finished."""
    chosen, total = [], 0.0
    for path in paths:
        cost = lab.trainer.costs.of(path, lab.folds.core)
        if not cost or lab.affords(total + cost):
            chosen.append(path)
            total += cost
    return chosen


def _verdict(lab: "Lab", plan: Plan, outcome: Outcome, kept: bool, gain: float | None) -> None:
    if isinstance(outcome, Failed):
        lab.mark(plan, "skipped" if outcome.cause == "budget" else "failed")
    else:
        lab.mark(plan, "kept" if kept else "dropped", gain)
