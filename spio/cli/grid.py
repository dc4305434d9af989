"""Turns a sweep's arguments into its cells. All settings are checked before any cell runs."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from spio.bench.ablations import load_ablations
from spio.bench.cell import LLM_SYSTEMS, PROBLEM_KEYS, SYSTEMS, Cell
from spio.cli.config import fit_settings, pairs, parse
from spio.cli.multirun import FLAGS, check_size, combinations, values
from spio.core.settings import LauncherSettings, Settings
from spio.core.settings.keys import locate
from spio.core.settings.limits import check_settings, one_of
from spio.data.sources import Card, load_card, load_suite
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean

_NOT_IN_A_VARIANT = ("seed", "dataset", "data.path", *PROBLEM_KEYS)
_NOT_FOR_BENCH = {
    "data.path": "List the file in a suite, or give a card's file as suite=",
    "dataset": "Give the card as suite=",
    "data.test": "Name the file as `test` in the table's card",
    "data.holdout": "Each cell is scored on a test split already",
}


@dataclass
class LauncherKeys(LauncherSettings):
    cores: int | None = None


@dataclass
class SweepKeys:
    """The keys of a sweep as a whole."""

    suite: str = "small"
    tables: list[str] = field(default_factory=list)
    ablation: list[str] = field(default_factory=list)
    out: str | None = None
    retry: bool = False
    peers: str | None = None
    launcher: LauncherKeys = field(default_factory=LauncherKeys)


@dataclass
class _AllKeys(SweepKeys, Settings):  # type: ignore[misc]
    """For "did you mean"."""

    system: str = "spio"
    config: str | None = None


def bench_cells(overrides: list[str]) -> tuple[SweepKeys, list[Cell]]:
    given = pairs([override for override in overrides if override not in FLAGS])
    own = [key for key in given if key.split(".")[0] in SweepKeys.__dataclass_fields__]
    keys = parse([f"{key}={given.pop(key)}" for key in own], SweepKeys)
    choices = _choices(given, sweeping=bool(set(FLAGS) & set(overrides)))
    check_size(len(choices.get("seed", ())))
    seeds = _seeds(choices.pop("seed", ["0"]))
    variants = []
    for name, extra in (load_ablations(keys.ablation) or {"": []}).items():
        fixed = pairs(extra)
        if clash := [key for key in fixed if key in (*choices, "seed")]:
            raise InputError(f"{clash[0]} is set twice: by the variant '{name}', and by the sweep.")
        for chosen in combinations(choices):
            swept = {key: text for key, text in chosen.items() if len(choices[key]) > 1}
            variant = _bench_variant(chosen | fixed, _name(name, swept))
            variants.append(replace(variant, swept=fixed | swept, peers=keys.peers))
    cards = _cards(keys)
    check_size(len(seeds) * len(cards) * len(variants))
    return keys, [
        replace(cell, table=card.name, card=card, settings=replace(cell.settings, seed=seed))
        for seed in seeds  # outermost, so that an unfinished sweep has whole comparisons
        for card in cards
        for cell in variants
    ]


def fit_cells(overrides: list[str]) -> tuple[SweepKeys, list[Cell]]:
    given = pairs([override for override in overrides if override not in FLAGS])
    given.pop("resume", None)  # a sweep always does
    keys = parse([f"out={given.pop('out')}"] if "out" in given else [], SweepKeys)
    choices = _choices(given, sweeping=True)
    cells = []
    for chosen in combinations(choices):
        swept = {key: text for key, text in chosen.items() if len(choices[key]) > 1}
        card = load_card(chosen.pop("dataset")) if "dataset" in chosen else None
        settings = _settings(chosen)
        path = settings.data.path
        table = card.name if card else Path(path).stem if path else "example"
        table = swept.get("dataset") or swept.get("data.path") or table
        cells.append(Cell(table, _name("", swept), settings, card, swept=swept, tested=False))
    return keys, cells


def _choices(given: dict[str, str], sweeping: bool) -> dict[str, list[str]]:
    if not sweeping:
        for key in ("system", "seed", "metric"):
            if len(values(key, given.get(key, ""))) > 1:
                raise InputError(f"'{key}={given[key]}' has several values. Add -m for a sweep.")
    return {key: values(key, text) if sweeping else [text] for key, text in given.items()}


def _seeds(texts: list[str]) -> list[int]:
    seeds = [
        int(text) if text.isdecimal() else parse([f"seed={text}"], Settings).seed for text in texts
    ]
    for seed in seeds:
        check_settings(Settings(seed=seed))
    return list(dict.fromkeys(seeds))


def _bench_variant(chosen: dict[str, str], name: str) -> Cell:
    chosen.pop("resume", None)  # a sweep always does
    for key in chosen:
        if key in _NOT_FOR_BENCH:
            raise InputError(f"bench takes no {key}. {_NOT_FOR_BENCH[key]}.")
        locate(_AllKeys, key)
    system = chosen.pop("system", "spio")
    one_of("system", system, SYSTEMS)
    settings = _settings(chosen)
    if system in LLM_SYSTEMS and settings.llm.provider == "none":
        raise InputError(f"system={system} needs an LLM. Add llm=anthropic, openai or manual.")
    # A `config` file may name its own table, which must not stand in for each of the suite's.
    data = replace(settings.data, path=None, test=None, holdout=0.0)
    settings = replace(settings, data=data, jobs=settings.jobs or 1)
    return Cell("", system if name == "default" else name, settings, system=system)


def _settings(chosen: dict[str, str]) -> Settings:
    settings = fit_settings([f"{key}={text}" for key, text in chosen.items()])
    if settings.review:
        raise InputError("A sweep cannot ask you about plans. Leave review=true out.")
    if settings.llm.folder is not None:
        raise InputError("Each run of a sweep keeps its own prompts. Leave llm.folder out.")
    return settings


def _name(ablated: str, swept: dict[str, str]) -> str:
    parts = [
        text if key == "system" else f"{key}={text}"
        for key, text in swept.items()
        if key not in _NOT_IN_A_VARIANT
    ]
    return " ".join(filter(None, [ablated, *parts])) or "default"


def _cards(keys: SweepKeys) -> list[Card]:
    cards = {card.name: card for card in load_suite(keys.suite)}
    for name in keys.tables:
        if name not in cards:
            hint = did_you_mean(name, cards) or f" It has {', '.join(cards)}."
            raise InputError(f"The suite '{keys.suite}' has no table '{name}'.{hint}")
    return [cards[name] for name in dict.fromkeys(keys.tables or cards)]
