"""Runs tuning plans: Optuna proposes settings, and the harness measures them."""

from dataclasses import replace
from typing import Any

from spio.core.evidence import Failed, Scored
from spio.core.plan import Plan, PlanPath
from spio.core.tuning_plan import read_tuning
from spio.harness.evaluator import Evaluator
from spio.harness.trainer import Need
from spio.search.scheduler import Scheduler
from spio.search.space import as_asked, new_study, suggest, tell

_BATCH = 4  # trials asked for at once. Not `jobs`, or the result would depend on it.


def tune(
    evaluator: Evaluator, scheduler: Scheduler, path: PlanPath, seed: int
) -> PlanPath | Failed:
    """The path with the best settings that its tuning plan leads to."""
    try:
        tuning = read_tuning(path["tuning"])
    except ValueError as error:
        return Failed(path, "tuning", str(error))
    if not tuning.space:
        return path
    study = new_study(seed + scheduler.round, random_trials=6)
    for start in tuning.starts:
        study.enqueue_trial(as_asked(start, tuning.space))
    rungs = evaluator.folds.rungs(evaluator.folds.race)
    results: list[tuple[PlanPath, dict[str, Any]]] = []
    failed = Failed(path, "tuning", "Time ran out before any settings were measured.", "budget")
    for _ in scheduler.trial_batches(-(-tuning.trials // _BATCH)):
        trials = [study.ask() for _ in range(_BATCH)]
        points = [suggest(trial, tuning.space) for trial in trials]
        paths = [path.with_params({**point, **tuning.trial}) for point in points]
        outcomes = evaluator.measure(paths, rungs[0])
        for trial, point, outcome in zip(trials, points, outcomes, strict=True):
            if isinstance(outcome, Scored):
                results.append((outcome.path, point))
                tell(study, trial, evaluator.smooth_loss(outcome.path, rungs[0]))
            else:
                failed = failed if outcome.blameless else outcome
                tell(study, trial, None)
        if not results:
            break
    if not results:
        return replace(failed, path=path)
    # All trials have had the first rung. Only the best quarter go on.
    results.sort(key=lambda result: evaluator.smooth_loss(result[0], rungs[0]))
    best = results[: max(1, len(results) // 4)]
    if len(best) > 1:
        outcomes = evaluator.measure([tried for tried, _ in best], rungs[-1])
        if all(isinstance(outcome, Scored) for outcome in outcomes):
            best.sort(key=lambda result: evaluator.smooth_loss(result[0], rungs[-1]))
    winner, point = best[0]
    # What the winner learnt, such as how long to train, need not be learnt again.
    carry = tuning.trial and rungs[0][0] == 0
    learnt = evaluator.trainer.trained[winner.key, 0].learnt if carry else {}
    return path.with_params({**learnt, **point})


def first_fits(evaluator: Evaluator, plan: Plan) -> list[Need]:
    """The fits that a sound plan will begin with, if it tunes the base's model."""
    evidence, folds, tuning = evaluator.evidence, evaluator.folds, read_tuning(plan)
    path = evidence.path_for(plan)
    if path["model_selection"].id != evidence.base["model_selection"].id:
        return []
    if not tuning.space:
        return [(path, fold) for fold in folds.core]
    trials = [path.with_params({**start, **tuning.trial}) for start in tuning.starts]
    return [(trial, fold) for trial in trials for fold in folds.rungs(folds.race)[0]]
