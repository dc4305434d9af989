"""The values that a fit's settings may take. What depends on the table is checked as it is read."""

from collections.abc import Iterable

from spio.core.settings import Settings
from spio.core.settings.llm import PROVIDERS, SHARES
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean


def check_settings(settings: Settings) -> None:
    optimizer, budget, llm = settings.optimizer, settings.budget, settings.llm
    one_of("optimizer", optimizer.name, ["s", "e"])
    one_of("llm", settings.llm.provider, PROVIDERS)
    one_of("llm.share", settings.llm.share, SHARES)
    one_of("search.planner", settings.search.planner, ["fixed", "guided", "random"])
    one_of("preset", settings.preset, ["paper"])
    one_of("data.task", settings.data.task, ["binary", "multiclass", "regression"])
    if optimizer.k != "auto" and (isinstance(optimizer.k, str) or optimizer.k < 1):
        raise InputError(f"optimizer.k must be auto or a whole number from 1, not {optimizer.k!r}.")
    for key, value, least in [
        ("optimizer.rank", optimizer.rank, 1),
        ("modules.candidates", settings.modules.candidates, 0),
        ("search.rounds", settings.search.rounds, 1),
        ("budget.tokens", budget.tokens, 0),
        ("budget.usd", budget.usd, 0),
        ("jobs", settings.jobs, 1),
        ("llm.rounds", llm.rounds, 1),
        ("llm.repairs", llm.repairs, 0),
        ("llm.retries", llm.retries, 0),
        ("llm.max_tokens", llm.max_tokens, 1),
        ("llm.concurrency", llm.concurrency, 1),
        ("llm.input_price", llm.input_price, 0),
        ("llm.output_price", llm.output_price, 0),
    ]:
        if value is not None and value < least:
            raise InputError(f"{key} must be at least {least}, not {value}.")
    for key, amount in [
        ("budget.seconds", budget.seconds),
        ("budget.memory_gb", budget.memory_gb),
        ("llm.timeout", llm.timeout),
    ]:
        if amount is not None and amount <= 0:
            raise InputError(f"{key} must be more than 0, not {amount:g}.")
    if not 0 <= settings.seed < 2**31:
        raise InputError(f"seed must be from 0 to {2**31 - 1}, not {settings.seed}.")
    if not 0 <= settings.data.holdout < 1:
        raise InputError(
            f"data.holdout is a share of the rows, from 0 to below 1, not "
            f"{settings.data.holdout:g}. Try data.holdout=0.2."
        )
    _check_combinations(settings)


def one_of(key: str, value: str | None, allowed: Iterable[str]) -> None:
    allowed = list(allowed)
    if value is not None and value not in allowed:
        raise InputError(
            f"{key} cannot be {value!r}; it takes {', '.join(allowed)}."
            + did_you_mean(value, allowed)
        )


def _check_combinations(settings: Settings) -> None:
    if settings.resume and settings.out is None:
        raise InputError("resume=true needs out=DIR, the folder of the run to continue.")
    if settings.optimizer.rank > 1 and settings.optimizer.name != "s":
        raise InputError("optimizer.rank picks a single path. Add optimizer=s.")
    for asked, name in [
        (settings.preset == "paper", "preset=paper"),
        (settings.search.planner == "guided", "search.planner=guided"),
    ]:
        if asked and settings.llm.provider == "none":
            raise InputError(f"{name} needs an LLM. Add llm=anthropic, llm=openai or llm=manual.")
