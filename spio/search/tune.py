"""Runs tuning plans: Optuna proposes settings, and the harness measures them."""

from dataclasses import replace
from typing import Any

from spio.core.evidence import Failed, Scored
from spio.core.plan import Plan, PlanPath
from spio.core.tuning_plan import read_tuning
from spio.harness.evaluator import Evaluator
from spio.harness.trainer import Need
from spio.search.scheduler import Scheduler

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
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = (seed + scheduler.round) % 2**32
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    for start in tuning.starts:
        study.enqueue_trial(_as_asked(start, tuning.space))
    rungs = evaluator.folds.rungs(evaluator.folds.race)
    results: list[tuple[PlanPath, dict[str, Any]]] = []
    failed = Failed(path, "tuning", "Time ran out before any settings were measured.", "budget")
    for _ in scheduler.trial_batches(-(-tuning.trials // _BATCH)):
        trials = [study.ask() for _ in range(_BATCH)]
        points = [_suggest(trial, tuning.space) for trial in trials]
        paths = [path.with_params({**point, **tuning.trial}) for point in points]
        outcomes = evaluator.measure(paths, rungs[0])
        for trial, point, outcome in zip(trials, points, outcomes, strict=True):
            if isinstance(outcome, Scored):
                results.append((outcome.path, point))
                study.tell(trial, evaluator.smooth_loss(outcome.path, rungs[0]))
            else:
                failed = failed if outcome.blameless else outcome
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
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


def _suggest(trial: Any, space: dict[str, dict[str, Any]]) -> dict[str, Any]:
    point = {}
    for name, choice in space.items():
        if "choices" in choice:  # by their spelling, since Optuna takes no lists
            options = {repr(option): option for option in choice["choices"]}
            point[name] = options[trial.suggest_categorical(name, list(options))]
            continue
        low, high, log = choice["low"], choice["high"], bool(choice.get("log"))
        if isinstance(low, int) and isinstance(high, int):
            point[name] = trial.suggest_int(name, low, high, log=log)
        else:
            point[name] = float(f"{trial.suggest_float(name, low, high, log=log):.3g}")
    return point


def _as_asked(start: dict[str, Any], space: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A starting point as `_suggest` will ask for it. What does not fit the space is sampled."""
    asked: dict[str, Any] = {}
    for name in space.keys() & start.keys():
        choice, value = space[name], start[name]
        if "choices" in choice:
            if repr(value) in map(repr, choice["choices"]):
                asked[name] = repr(value)
        elif isinstance(value, int | float):
            asked[name] = min(max(value, choice["low"]), choice["high"])
    return asked
