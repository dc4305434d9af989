"""Puts a search together from its settings, and runs it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from spio.core.budget import Budget
from spio.core.evidence import Evidence
from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, PlanPath
from spio.core.profile import profile
from spio.core.settings import Settings
from spio.core.task import Table, Task
from spio.harness.evaluator import Evaluator
from spio.harness.folds import make_folds
from spio.harness.metrics import get_metric
from spio.harness.trainer import Trainer
from spio.llm_agent.agent import LLMAgent
from spio.llm_agent.conversation import Conversation
from spio.llm_agent.planner import Planner
from spio.llm_agent.ranking import rank
from spio.llm_agent.repair import Repair
from spio.modules.agent import Agent, Context, Review
from spio.modules.registry import BUILTIN_AGENTS, baseline_path
from spio.modules.user_agent import UserAgent
from spio.runtime.model import Model
from spio.search import topology
from spio.search.finalize import Finalizer
from spio.search.loop import Loop
from spio.search.paper import Paper
from spio.search.race import Race
from spio.search.result import SearchResult
from spio.search.review import Reviewer
from spio.search.scheduler import Scheduler, path_work
from spio.validators.gate import Gate
from spio.validators.smoke_test import SmokeTest
from spio.workers.executor import Executor
from spio.workers.local import LocalExecutor


def search(task: Task, table: Table, settings: Settings, **options: Any) -> SearchResult:
    """The options are those of `set_up`. Ctrl-C gives the best model so far."""
    with set_up(task, table, settings, **options) as method:
        try:
            return method.run()
        except KeyboardInterrupt:
            return method.finalizer.interrupted()


@contextmanager
def set_up(
    task: Task,
    table: Table,
    settings: Settings,
    *,
    budget: Budget,
    journal: Journal,
    folder: Path,
    finishing: float = 1.0,
    predict_rows: int = 0,
    executor: Executor | None = None,
) -> Iterator[Loop | Paper]:
    """It will leave `finishing` seconds of the budget, and time to predict `predict_rows` rows."""
    metric, seed = get_metric(settings.metric, task.kind), settings.seed
    metric.check_target(table.y)
    # Folds and plans are sized for the budget, which a resumed run may have changed.
    layouts = (event["seconds"] for event in journal.earlier if event["event"] == "layout")
    planned = next(layouts, budget.seconds)
    folds = make_folds(task, table, path_work(planned), seed)
    journal.append("layout", seconds=planned, race=folds.race, core=folds.core)
    executor = executor or LocalExecutor(settings.jobs, settings.budget.memory_gb)
    refit = settings.refit or table.times is not None
    scheduler = Scheduler(budget, settings, folds, executor.jobs, planned, finishing, refit)
    evidence = Evidence(journal)
    facts = task, profile(task, table), metric.name, len(folds.splits[0][0]), len(folds.core)

    def context() -> Context:
        tuned = any(not plan.baseline for plan in evidence.plans_of("tuning"))
        time = scheduler.allowance(tuned)
        return Context(
            *facts, evidence, scheduler.round, time, settings.search.catboost, settings.data.time
        )

    evidence.lead(baseline_path(context()))
    review = Reviewer(evidence, budget, journal) if settings.review else None
    agents = _agents(settings, review)
    order = partial(topology.order, settings.search.planner, seed, list(agents))
    work = folder / "work"
    trainer = Trainer(task, table, folds, metric, seed, executor, scheduler, journal, work)
    with executor, closing(trainer):
        evaluator = Evaluator(trainer, evidence, journal)
        evaluator.check_metric()
        gate = _gate(evaluator, settings, executor, journal)
        race = Race(evaluator, scheduler, gate, settings, journal)
        finalizer = Finalizer(race, scheduler, settings, journal, predict_rows)
        parts = context, evidence, race, scheduler, finalizer, journal
        if settings.llm.provider == "none":
            yield Loop(agents, order, None, *parts)
            return
        llm = Conversation(settings, context(), table, metric, budget, journal, folder)
        repair = Repair(
            llm, SmokeTest(table, executor, seed, trainer.recipe), review, race.withdraw
        )
        planner = Planner(llm)
        for module, others in agents.items():
            others.append(LLMAgent(module, llm, repair, planner))

        def guided(round: int) -> Iterator[Module]:
            if settings.search.planner == "guided" and round <= settings.llm.rounds:
                return topology.walk(list(agents), lambda *turns: planner.choose(context(), *turns))
            return order(round)

        with closing(llm):
            if settings.preset == "paper":
                yield Paper(llm, repair, list(agents), *parts)
            else:
                yield Loop(agents, guided, lambda paths: rank(llm, context(), paths), *parts)


def _agents(settings: Settings, review: Review | None) -> dict[Module, list[Agent]]:
    """For each module that is enabled, in the order of their turns."""
    agents: dict[Module, list[Agent]] = {}
    for module in MODULES:
        own = UserAgent(module, getattr(settings.modules, module).plans)
        builtin = BUILTIN_AGENTS[module](settings.modules.candidates, review)
        if getattr(settings.modules, module).enabled:
            # Whatever wins a prefix's race is built on, so a user's plan could hide ours.
            agents[module] = [builtin, own] if module in MODULES[:2] else [own, builtin]
    return agents


def _gate(evaluator: Evaluator, settings: Settings, executor: Executor, journal: Journal) -> Gate:
    trainer, folds = evaluator.trainer, evaluator.folds

    def one_fit(path: PlanPath) -> Model:
        fold = next(fold for fold in (*folds.core, *folds.race) if trainer.has(path, fold))
        return Model((trainer.member(path, [fold]),))

    def loss(path: PlanPath) -> float | None:
        scored = evaluator.evidence.score_of(path)
        return evaluator.loss(path, sorted(scored.losses)) if scored else None

    given = trainer.task, trainer.table, settings.checks, executor, journal, trainer.metric
    return Gate(*given, settings.seed, trainer.recipe, one_fit, loss)
