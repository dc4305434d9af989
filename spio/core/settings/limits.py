"""The values that a fit's settings may take. What depends on the table is checked as it is read."""

from collections.abc import Iterable
from dataclasses import asdict

from spio.core.settings import LauncherSettings, Settings
from spio.core.settings.keys import build
from spio.core.settings.llm import PROVIDERS, SHARES
from spio.runtime.errors import InputError
from spio.runtime.monotone import DIRECTIONS
from spio.runtime.phrases import did_you_mean


def check_settings(settings: Settings) -> None:
    build(Settings, asdict(settings))  # each key's type and limits, if Python set it directly
    one_of("optimizer", settings.optimizer.name, ["s", "e"])
    one_of("llm", settings.llm.provider, PROVIDERS)
    one_of("llm.share", settings.llm.share, SHARES)
    one_of("search.planner", settings.search.planner, ["fixed", "guided", "random"])
    one_of("preset", settings.preset, ["paper"])
    one_of("data.task", settings.data.task, ["binary", "multiclass", "regression"])
    one_of("tracker", settings.tracker, ["mlflow"])
    for name, direction in settings.data.monotone.items():
        one_of(f"data.monotone.{name}", direction, DIRECTIONS)
    if not 0 <= settings.data.holdout < 1:
        raise InputError(
            f"data.holdout is a share of the rows, from 0 to below 1, not "
            f"{settings.data.holdout:g}. Try data.holdout=0.2."
        )
    check_launcher(settings.launcher)
    _check_combinations(settings)


def check_launcher(launcher: LauncherSettings) -> None:
    one_of("launcher", launcher.name, ["local", "dask"])
    if launcher.address is not None and launcher.name != "dask":
        raise InputError("launcher.address names a Dask scheduler. Add launcher=dask.")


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
    if settings.resume and settings.llm.dry_run:
        raise InputError("llm.dry_run=true shows a new run's prompts. Leave out resume=true.")
    if settings.start is not None and settings.preset == "paper":
        raise InputError("preset=paper plans afresh, so it cannot take start=.")
    if settings.data.targets and settings.data.target is not None:
        raise InputError("Give data.target or data.targets, not both.")
    if settings.data.monotone and settings.preset == "paper":
        raise InputError(
            "preset=paper has an LLM write each model, so it cannot keep data.monotone."
        )
    if settings.optimizer.rank > 1 and settings.optimizer.name != "s":
        raise InputError("optimizer.rank picks a single path. Add optimizer=s.")
    for asked, name in [
        (settings.preset == "paper", "preset=paper"),
        (settings.search.planner == "guided", "search.planner=guided"),
    ]:
        if asked and settings.llm.provider == "none":
            raise InputError(f"{name} needs an LLM. Add llm=anthropic, llm=openai or llm=manual.")
