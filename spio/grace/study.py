"""Plays agents through regimes on a suite of tasks, and writes the tables."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from spio.bench.summary import markdown_table
from spio.core.journal import Event, Journal
from spio.core.settings import Settings
from spio.core.settings.checks import CheckSettings
from spio.core.settings.keys import PositiveAmount, PositiveCount
from spio.core.settings.limits import one_of
from spio.core.settings.llm import LLMSettings
from spio.data.sources import Card, load_suite
from spio.grace.contestant import compete
from spio.grace.diagnostics import episode_row, tables
from spio.grace.environment import Environment
from spio.grace.episode import Turn, play
from spio.grace.prompts import PARAPHRASES
from spio.grace.regimes import REGIMES
from spio.grace.scripted import SCRIPTED
from spio.llm.client import LLM, connect
from spio.llm.messages import Reply, Unavailable
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.io.writing import write_table

JOURNAL = "episodes.jsonl"
SCRIPTED_NOTE = (
    "Agents named scripted_* follow fixed scripts. Their results say nothing of any LLM."
)
_IDENTITY = ("agent", "regime", "task", "seed", "repeat")


@dataclass
class StudyBudget:
    seconds: PositiveAmount = 60.0  # for each of SPIO's own fits
    tokens: int = 2_000_000  # for the whole study
    usd: float | None = None


@dataclass
class StudySettings:
    regime: list[str] = field(default_factory=lambda: ["flexible_iterative"])
    suite: str = "small"
    agent: list[str] = field(default_factory=lambda: ["llm"])
    seeds: list[int] = field(default_factory=lambda: [0])  # one split each
    repeats: PositiveCount = 1
    llm: LLMSettings = field(default_factory=lambda: LLMSettings(share="rows"))
    budget: StudyBudget = field(default_factory=StudyBudget)
    checks: CheckSettings = field(default_factory=CheckSettings)
    jobs: PositiveCount | None = None
    out: str | None = None
    config: str | None = None


def study(
    settings: StudySettings, listener: Callable[[Event], None] = lambda event: None
) -> dict[str, pd.DataFrame]:
    """The tables of every episode in `out`. Those that are there already are not played again."""
    settings = _checked(settings)
    cards, folder = load_suite(settings.suite), _folder(settings.out)
    journal = Journal(folder / JOURNAL)
    journal.listeners.append(listener)
    with ExitStack() as stack:
        llm = None
        if "llm" in settings.agent:
            tokens, usd = settings.budget.tokens, settings.budget.usd
            llm = connect(settings.llm, journal=journal, tokens=tokens, usd=usd, folder=folder)
            stack.enter_context(closing(llm))
        stack.callback(_write, folder, journal)  # after Ctrl-C too
        runner = _Runner(settings, journal, llm)
        for card, seed in itertools.product(cards, settings.seeds):
            runner.run(card, seed)
    if not len(episodes := _episodes(journal)):
        raise InputError(" ".join(["No episode was finished.", *journal.warnings]))
    return tables(episodes)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    def cell(value: Any) -> Any:
        return "" if pd.isna(value) else f"{value:.3f}" if isinstance(value, float) else value

    return table.astype(object).map(cell)


@dataclass
class _Runner:
    settings: StudySettings
    journal: Journal
    llm: LLM | None

    def run(self, card: Card, seed: int) -> None:
        settings = self.settings
        if not (missing := list(self._missing(card, seed))):
            return
        options: dict[str, Any] = {"jobs": settings.jobs, "unconfined": settings.llm.unconfined}
        with Environment(card, seed=seed, checks=settings.checks, **options) as environment:
            self.journal.append("split", task=card.name, **environment.split)
            for agent, identity in missing:
                if agent != "llm" or self.llm:
                    self._play(environment, agent, identity)

    def _missing(self, card: Card, seed: int) -> Iterator[tuple[str, dict[str, Any]]]:
        earlier = (event for event in self.journal.earlier if event["event"] == "episode")
        played = {tuple(event["row"][key] for key in _IDENTITY) for event in earlier}
        llm, own_regime = self.settings.llm, f"fit_{self.settings.budget.seconds:g}s"
        for agent, repeat in itertools.product(self.settings.agent, range(self.settings.repeats)):
            name = ":".join(filter(None, [llm.provider, llm.model])) if agent == "llm" else agent
            for regime in [own_regime] if agent == "spio" else self.settings.regime:
                if (identity := (name, regime, card.name, seed, repeat)) not in played:
                    yield agent, dict(zip(_IDENTITY, identity, strict=True))

    def _play(self, environment: Environment, agent: str, identity: dict[str, Any]) -> None:
        settings = self.settings
        place = identity["seed"] * settings.repeats + identity["repeat"]
        paraphrase = 0 if agent == "spio" else place % len(PARAPHRASES)

        def ask(turn: Turn) -> Reply:
            assert self.llm is not None
            # With the model's name, so that one folder can hold several models' replies.
            parts = (identity[key] for key in _IDENTITY[1:])
            key = "-".join(map(str, (settings.llm.model or "llm", *parts, turn.number)))
            return self.llm.ask(turn.system, turn.prompt, key=re.sub(r"[^\w.-]", "_", key))

        try:
            if agent == "spio":
                own = Settings(checks=settings.checks, jobs=settings.jobs, seed=identity["repeat"])
                own.budget.seconds = settings.budget.seconds
                episode = compete(environment, own)
            else:
                regime = REGIMES[identity["regime"]]
                episode = play(environment, regime, SCRIPTED.get(agent, ask), paraphrase)
        except Unavailable as error:  # no fault of the agent's, so the episode does not count
            self.llm = None
            return self.journal.warn(f"The LLM's remaining episodes were not played: {error}.")
        row = identity | {"paraphrase": paraphrase, "metric": environment.metric}
        self.journal.append(
            "episode",
            sync=True,
            row=row | episode_row(episode),
            steps=[{"action": step.action, "error": step.error} for step in episode.steps],
            validators=[finding.to_json() for finding in episode.result.findings],
        )


def _checked(settings: StudySettings) -> StudySettings:
    agents = _chosen("agent", settings.agent, ["llm", "spio"], "scripted", SCRIPTED)
    regimes = _chosen("regime", settings.regime, [], "all", REGIMES)
    if not (agents and regimes and settings.seeds) or min(settings.seeds) < 0:
        raise InputError("agent, regime and seeds each need a value, and no seed may be negative.")
    if "llm" in agents and settings.llm.provider == "none":
        raise InputError(
            "Episodes need an agent. Add llm=anthropic or llm=openai; or, to go without an LLM, "
            "agent=spio or agent=scripted."
        )
    if "llm" in agents and settings.llm.share != "rows":
        raise InputError(
            f"llm.share={settings.llm.share} cannot be kept in episodes: the agent reads whatever "
            "its code prints, rows included."
        )
    seeds = list(dict.fromkeys(settings.seeds))
    return replace(settings, agent=agents, regime=regimes, seeds=seeds)


def _chosen(
    key: str, names: list[str], others: list[str], group: str, members: Iterable[str]
) -> list[str]:
    """Each of `names` once, with `group` standing for all its `members`."""
    for name in names:
        one_of(key, name, [*others, group, *members])
    return list(dict.fromkeys(n for name in names for n in (members if name == group else [name])))


def _folder(out: str | None) -> Path:
    if out is None:
        raise InputError("Episodes need out=DIR, a folder for the results.")
    folder = Path(out).expanduser()
    if folder.is_file() or (
        folder.is_dir() and any(folder.iterdir()) and not (folder / JOURNAL).exists()
    ):
        raise InputError(f"out={out} holds something else. Name a new or an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / JOURNAL).touch()
    return folder


def _episodes(journal: Journal) -> pd.DataFrame:
    events = [*journal.earlier, *journal.events]
    return pd.DataFrame([event["row"] for event in events if event["event"] == "episode"])


def _write(folder: Path, journal: Journal) -> None:
    if not len(episodes := _episodes(journal)):
        return
    write_table(episodes, folder / "episodes.csv")
    parts = ["# Episodes", *([SCRIPTED_NOTE] if episodes.agent.isin(SCRIPTED).any() else [])]
    for name, table in tables(episodes).items():
        write_table(table, folder / f"{name}.csv")
        parts += [f"## {name.replace('_', ' ').capitalize()}", markdown_table(rounded(table))]
    write_atomically(folder / "tables.md", "\n\n".join(parts) + "\n")
