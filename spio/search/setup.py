"""Puts a search together from its settings, and runs it."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spio.core.budget import Budget
from spio.core.evidence import Evidence
from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.profile import profile
from spio.core.settings import SearchSettings, Settings
from spio.core.task import Table, Task
from spio.harness.evaluator import Evaluator
from spio.harness.folds import make_folds
from spio.harness.metrics import get_metric
from spio.harness.screening import Screen
from spio.harness.speed import measure_speed
from spio.harness.trainer import Trainer
from spio.llm_agent.agent import LLMAgent
from spio.llm_agent.confinement import require_confinement
from spio.llm_agent.conversation import Conversation
from spio.llm_agent.dry_run import DryRun, dry_run
from spio.llm_agent.idea_agent import IdeaAgent
from spio.llm_agent.planner import Planner
from spio.llm_agent.prompter import Prompt
from spio.llm_agent.ranking import rank
from spio.llm_agent.repair import Repair
from spio.modules.agent import Agent, BuiltinAgent, Context, Review
from spio.modules.earlier_agent import EarlierAgent
from spio.modules.registry import BUILTIN_AGENTS, baseline_path
from spio.modules.user_agent import UserAgent
from spio.runtime.embeddings import LIBRARIES, embedder
from spio.runtime.errors import InputError
from spio.runtime.model import Model
from spio.search import monotone, topology
from spio.search.attribution import Attribution
from spio.search.finalize import Finalizer
from spio.search.loop import Loop
from spio.search.paper import Paper
from spio.search.race import Race
from spio.search.result import SearchResult
from spio.search.retraining import Retraining
from spio.search.review import Reviewer
from spio.search.scheduler import Capacity, Scheduler
from spio.search.siblings import Siblings
from spio.search.start import Start
from spio.search.studies import Studies
from spio.validators.gate import Gate
from spio.validators.idea_trial import IdeaTrial
from spio.validators.smoke_test import SmokeTest
from spio.workers.dask_executor import DaskExecutor
from spio.workers.executor import Executor
from spio.workers.local import LocalExecutor


def search(
    task: Task, table: Table, settings: Settings, executor: Executor | None = None, **options: Any
) -> SearchResult:
    """The options are those of `set_up`. Ctrl-C gives the best model so far."""
    with (
        nullcontext(executor) if executor else executor_for(settings) as workers,
        set_up(task, table, settings, executor=workers, **options) as method,
    ):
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
    executor: Executor,
    siblings: Siblings | None = None,
    retrain: bool = False,
) -> Iterator[Loop | Paper | Retraining]:
    """It will leave `finishing` seconds of the budget, and time to predict `predict_rows` rows.

    With `retrain`, the members of the run `settings.start` are trained, and nothing is searched.
    """
    metric, seed = get_metric(settings.metric, task.kind), settings.seed
    metric.check_target(table.y)
    start = Start.read(settings.start)
    start.hand_on(journal)
    if start.generated and settings.llm.provider == "none":
        journal.append("confinement", description=require_confinement(settings, journal, folder))
    capacity = _capacity(settings, budget, journal, executor, siblings, retrain)
    folds = siblings.folds if siblings else make_folds(task, table, capacity.path_work, seed)
    journal.append("layout", **asdict(capacity), race=folds.race, core=folds.core)
    refit = settings.refit or table.times is not None
    scheduler = Scheduler(budget, settings, folds, executor.jobs, capacity, finishing, refit)
    evidence = Evidence(journal)
    facts = task, profile(task, table), metric.name, len(folds.splits[0][0]), len(folds.core)
    text_model = _text_model(task, settings, journal)

    screen = None
    if table.related:
        table.related.seconds = max(10.0, budget.seconds / 3)
        screen = Screen(table, table.related, folds.never_validated(), executor, journal)

    def context() -> Context:
        tuned = any(not plan.baseline for plan in evidence.plans_of("tuning"))
        time = scheduler.allowance(tuned)
        ordered_by = None if table.times is None else settings.data.time
        given = settings.search.catboost, ordered_by, settings.search.foundation
        return Context(
            *facts, evidence, scheduler.round, time, *given, text_model, predict_rows, screen
        )

    evidence.lead(baseline_path(context()))
    review = Reviewer(evidence, budget, journal) if settings.review else None
    agents = _agents(settings, review, [*start.chosen, *(siblings.leaders if siblings else ())])
    if siblings and settings.search.rounds is None and siblings.settled(budget.seconds):
        for module in agents.keys() & MODULES[:2]:
            agents[module] = [a for a in agents[module] if not isinstance(a, BuiltinAgent)]
    if task.monotone:
        journal.warn(monotone.left_out(task, settings))
    order = partial(topology.order, settings.search.planner, seed, list(agents))
    stores = folder / "work", siblings.features if siblings else None
    trainer = Trainer(task, table, folds, metric, seed, executor, scheduler, journal, *stores)
    with closing(trainer):
        evaluator = Evaluator(trainer, evidence, journal)
        evaluator.check_metric()
        gate = _gate(evaluator, settings, executor, journal)
        race = Race(evaluator, scheduler, gate, settings, journal)
        finalizer = Finalizer(race, scheduler, settings, journal, predict_rows)
        studies = Studies(race, scheduler, journal, seed)
        parts = context, evidence, race, scheduler, finalizer, journal
        if retrain:
            yield Retraining(start, race, finalizer)
            return
        if settings.llm.provider == "none" and not settings.llm.dry_run:
            yield Loop(agents, order, None, None, studies, *parts)
            return
        llm = Conversation(settings, context(), evaluator, budget, journal, folder)
        repair = Repair(
            llm, SmokeTest(table, executor, seed, trainer.recipe), review, race.withdraw
        )
        planner = Planner(llm)
        for module, others in agents.items():
            if module == "feature_engineering":
                others.append(IdeaAgent(llm, repair, planner, IdeaTrial(evaluator, executor)))
            elif not (task.monotone and module == "model_selection"):
                others.append(LLMAgent(module, llm, repair, planner))

        def guided(round: int) -> Iterator[Module]:
            if settings.search.planner == "guided" and round <= settings.llm.rounds:
                return topology.walk(list(agents), lambda *turns: planner.choose(context(), *turns))
            return order(round)

        with closing(llm):
            if settings.llm.dry_run:
                raise _dry_run(llm, agents, race, context)
            if settings.preset == "paper":
                yield Paper(llm, repair, list(agents), *parts)
            else:
                added = Attribution(race, scheduler, settings, journal)
                yield Loop(
                    agents,
                    guided,
                    lambda paths: rank(llm, context(), paths),
                    added,
                    studies,
                    *parts,
                )


def _dry_run(
    llm: Conversation, agents: dict[Module, list[Agent]], race: Race, context: Callable[[], Context]
) -> DryRun:
    if llm.settings.preset == "paper":  # its later prompts hold the LLM's own code
        module = next(iter(agents), MODULES[0])
        first = llm.prompter.prompt("baseline", context(), module=module, steps=[], again=None)
        return dry_run({"The first baseline": first}, 2 * len(agents) + 3, llm.settings)
    race.baseline()
    prompts: dict[str, Prompt] = {
        module: agent.prompt(context())
        for module, (*_, agent) in agents.items()
        if isinstance(agent, LLMAgent)
    }
    return dry_run(prompts, len(prompts) + llm.settings.llm.rounds - 1, llm.settings)


def executor_for(settings: Settings) -> Executor:
    jobs, memory_gb = settings.jobs, settings.budget.memory_gb
    if settings.launcher.name == "dask":
        return DaskExecutor(settings.launcher.address, jobs, memory_gb, settings.llm.unconfined)
    return LocalExecutor(jobs, memory_gb)


def _capacity(
    settings: Settings,
    budget: Budget,
    journal: Journal,
    executor: Executor,
    siblings: Siblings | None,
    retrain: bool,
) -> Capacity:
    """A resumed run keeps its first attempt's, or its finished fits would be of no use."""
    for event in journal.earlier:
        if event["event"] == "layout":
            return Capacity(
                **{key: event[key] for key in ("seconds", "speed", "jobs") if key in event}
            )
    if settings.search.rounds is not None or retrain:
        return Capacity(settings.budget.seconds)
    if siblings:
        return replace(siblings.capacity, seconds=budget.seconds)
    slow_start = budget.left < 0.7 * budget.seconds  # as after reading a large file
    seconds = max(round(budget.left), 0.2 * budget.seconds) if slow_start else budget.seconds
    return Capacity(seconds, measure_speed(executor), executor.jobs)


def _text_model(task: Task, settings: Settings, journal: Journal) -> str | None:
    """Its name with its revision, if the table has text and the model can be loaded."""
    name, default = settings.search.text_model, SearchSettings.text_model
    wanted = "text" in task.columns.values() and settings.modules.feature_engineering.enabled
    if not (name and wanted) or (name == default and not all(map(find_spec, LIBRARIES))):
        return None
    try:
        return embedder(name).name
    except InputError as error:
        if name != default:
            raise
        journal.warn(f"No sentence embeddings were tried. {error}")
        return None


def _agents(
    settings: Settings, review: Review | None, earlier: list[Plan]
) -> dict[Module, list[Agent]]:
    """For each module that is enabled, in the order of their turns."""
    agents: dict[Module, list[Agent]] = {}
    for module in MODULES:
        own = UserAgent(module, getattr(settings.modules, module).plans)
        builtin = BUILTIN_AGENTS[module](settings.modules.candidates, review)
        if getattr(settings.modules, module).enabled:
            # Whatever wins a prefix's race is built on, so a user's plan could hide ours.
            both = [builtin, own] if module in MODULES[:2] else [own, builtin]
            agents[module] = [EarlierAgent(module, earlier), *both]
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
