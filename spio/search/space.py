"""A tuning plan's SPACE, in Optuna's terms."""

from typing import Any


def new_study(seed: int, random_trials: int) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=random_trials)
    return optuna.create_study(sampler=sampler)


def tell(study: Any, trial: Any, loss: float | None) -> None:
    from optuna.trial import TrialState

    study.tell(trial, loss, TrialState.FAIL if loss is None else None)


def suggest(trial: Any, space: dict[str, dict[str, Any]]) -> dict[str, Any]:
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


def as_asked(start: dict[str, Any], space: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A starting point as `suggest` will ask for it. What does not fit the space is sampled."""
    asked: dict[str, Any] = {}
    for name in space.keys() & start.keys():
        choice, value = space[name], start[name]
        if "choices" in choice:
            if repr(value) in map(repr, choice["choices"]):
                asked[name] = repr(value)
        elif isinstance(value, int | float):
            asked[name] = min(max(value, choice["low"]), choice["high"])
    return asked
