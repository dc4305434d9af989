"""Runs tuning plans: Optuna proposes settings, and the harness measures them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spio.core.evidence import Failed, Outcome, Scored
from spio.core.plan import Plan, PlanPath
from spio.core.tuning_plan import Tuning, read_tuning
from spio.search.race import race_models

if TYPE_CHECKING:
    from spio.search.lab import Lab

_BATCH = 4  # trials asked for at once. Not `jobs`, or the result would depend on it.


def tune(lab: "Lab", plans: Sequence[Plan]) -> list[Outcome]:
    outcomes: dict[str, Outcome] = {}
    finalists: dict[str, PlanPath] = {}
    for plan in plans:
        path = lab.path_for(plan)
        try:
            tuning = read_tuning(plan)
        except ValueError as error:
            found: PlanPath | Failed = Failed(path, "tuning", str(error))
        else:
            found = _search(lab, path, tuning, list(finalists.values())) if tuning.space else path
        if isinstance(found, Failed):
            outcomes[plan.id] = found
            lab.mark(plan, "skipped" if found.cause == "budget" else "failed")
        else:
            finalists[plan.id] = found
    if raced := [plan for plan in plans if plan.id in finalists]:
        results = race_models(lab, raced, [finalists[plan.id] for plan in raced])
        outcomes |= {plan.id: outcome for plan, outcome in zip(raced, results, strict=True)}
    return [outcomes[plan.id] for plan in plans]


def _search(
    lab: "Lab", path: PlanPath, tuning: Tuning, waiting: list[PlanPath]
) -> PlanPath | Failed:
    """The path with the best settings found. `waiting` paths fill idle workers meanwhile."""
    import optuna

    lab.queue((other, fold) for other in waiting for fold in lab.folds.core)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = (lab.settings.seed + lab.round) % 2**32
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    for start in tuning.starts:
        study.enqueue_trial(_as_asked(start, tuning.space))
    rungs = lab.folds.rungs(lab.folds.race)
    last_round = lab.round == lab.settings.search.rounds
    stop_at = lab.left * (0.5 if last_round else 0.75)
    results: list[tuple[float, PlanPath, dict[str, Any]]] = []
    failed = Failed(path, "tuning", "Time ran out before any settings were measured.", "budget")
    batch_seconds = 0.0
    for _ in range(-(-tuning.trials // _BATCH)):
        if (before := lab.left) - batch_seconds < stop_at:
            break
        trials = [study.ask() for _ in range(_BATCH)]
        points = [_suggest(trial, tuning.space) for trial in trials]
        paths = [path.with_params({**point, **tuning.trial}) for point in points]
        for trial, point, outcome in zip(trials, points, lab.measure(paths, rungs[0]), strict=True):
            if isinstance(outcome, Scored):
                results.append((_loss(lab, outcome.path, rungs[0]), outcome.path, point))
                study.tell(trial, results[-1][0])
            else:
                failed = failed if outcome.cause == "budget" else outcome
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
        batch_seconds = before - lab.left
        if not results:
            break
    if not results:
        return replace(failed, path=path)
    # All trials have had the first rung. Only the best few go on.
    results.sort(key=lambda result: result[0])
    best = results[: max(1, len(results) // 4)]
    if len(best) > 1:
        outcomes = lab.measure([tried for _, tried, _ in best], rungs[-1])
        if all(isinstance(outcome, Scored) for outcome in outcomes):
            best.sort(key=lambda result: _loss(lab, result[1], rungs[-1]))
    _, winner, point = best[0]
    # What the winner learnt, such as how long to train, need not be learnt again.
    carry = tuning.trial and rungs[0][0] == 0
    return path.with_params(
        {**(lab.trainer.trained[winner.key, 0].learnt if carry else {}), **point}
    )


def first_work(lab: "Lab", plan: Plan) -> list[tuple[PlanPath, int]]:
    """The fits that a built-in plan for the base's model will begin with."""
    tuning = read_tuning(plan)
    path = PlanPath((*lab.base.plans[:3], plan), tuning.settings)
    if plan.parent != lab.base["model_selection"].id:
        return []
    if not tuning.space:
        return [(path, fold) for fold in lab.folds.core]
    trials = [path.with_params({**start, **tuning.trial}) for start in tuning.starts]
    return [(trial, fold) for trial in trials for fold in lab.folds.rungs(lab.folds.race)[0]]


def _loss(lab: "Lab", path: PlanPath, folds: Sequence[int]) -> float:
    return lab.judge(folds).smooth_loss(lab.oof(path, folds))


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
