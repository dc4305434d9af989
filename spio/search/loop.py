"""The method: four agents plan in turn, the harness measures, and the optimizer chooses."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from spio.core.budget import Budget
from spio.core.evidence import Failed, Scored
from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, Plan
from spio.core.settings import Settings
from spio.core.task import Table, Task
from spio.harness.trainer import Need
from spio.search.conclude import Conclusion, NoModel
from spio.search.lab import Lab
from spio.search.own_plans import own_plans, read_plan
from spio.search.race import ensemble_of
from spio.search.result import SearchResult
from spio.search.tune import first_work
from spio.workers.local import LocalExecutor

if TYPE_CHECKING:
    from spio.search.advice.advisor import Advisor

__all__ = ["NoModel", "search"]

_FEATURE_SHARE = 0.26  # of the budget, within which features are settled before models are paid for
_PATIENCE = 4  # rounds that may pass without a better blend
_PROGRESS = 0.0005  # the share of the loss that counts as better


def search(
    task: Task,
    table: Table,
    settings: Settings,
    *,
    budget: Budget,
    journal: Journal,
    folder: Path,
    reserve: float = 1.0,
    predict_rows: int = 0,
) -> SearchResult:
    """Leaves `reserve` seconds of the budget, and the time to predict `predict_rows` rows."""
    for module in MODULES:
        for file in getattr(settings.modules, module).plans:
            read_plan(module, file)
    with LocalExecutor(settings.jobs or _cores(), settings.budget.memory_gb) as workers:
        lab = Lab(task, table, settings, budget, journal, workers, folder)
        advisor = None
        try:
            if settings.llm.provider != "none":
                from spio.search.advice.advisor import Advisor

                advisor = Advisor(lab, folder)
            conclusion = Conclusion(lab, advisor, reserve, predict_rows)
            try:
                conclusion.keep_time()
                if advisor and settings.preset == "paper":
                    return conclusion.of_ranking(advisor.paper()) or _fallback(lab, conclusion)
                _first_model(lab)
                _rounds(lab, advisor, conclusion)
                return conclusion.reach()
            except KeyboardInterrupt:
                return conclusion.interrupted()
        finally:
            lab.trainer.close()
            if advisor:
                advisor.close()


def _first_model(lab: Lab) -> None:
    """One fold of the all-baseline path, however short the time: then there is always a model."""
    lab.journal.append("stage", round=1, module="baseline")
    lab.limits.vital = True
    lab.trainer.queue((lab.base, fold) for fold in lab.folds.race[:2])
    (outcome,) = lab.trial([lab.base])
    lab.limits.vital = False
    if isinstance(outcome, Failed):
        raise NoModel.after(outcome)
    for plan in lab.base.plans:
        lab.mark(plan, "kept")


def _fallback(lab: Lab, conclusion: Conclusion) -> SearchResult:
    lab.journal.warn("No pipeline of the LLM's could be used, so the model is SPIO's baseline.")
    _first_model(lab)
    return conclusion.reach()


def _rounds(lab: Lab, advisor: "Advisor | None", conclusion: Conclusion) -> None:
    lowest, idle = float("inf"), 0
    while lab.free > 0 and idle < _PATIENCE:
        known = len(lab.evidence.plans)
        for module in _turns(lab, advisor):
            if lab.free <= 0:
                return
            lab.journal.append("stage", round=lab.round, module=module)
            if advisor:
                advisor.begin(module)
            lab.ahead = _tuning_ahead(lab) if module == "model_selection" else []
            lab.contest(_candidates(lab, module))
            if advisor:
                advisor.finish(module)
            conclusion.keep_time()
        if lab.round == lab.settings.search.rounds or len(lab.evidence.plans) == known:
            return
        if finished := lab.finished():
            core = lab.folds.core
            loss = lab.judge(core).smooth_loss(ensemble_of(lab, finished[:24], core))
            lowest, idle = min(loss, lowest), 0 if loss < lowest * (1 - _PROGRESS) else idle + 1
        lab.round += 1


def _turns(lab: Lab, advisor: "Advisor | None") -> Iterator[Module]:
    settings = lab.settings
    enabled = [module for module in MODULES if getattr(settings.modules, module).enabled]
    if advisor and settings.search.planner != "fixed":
        yield from advisor.order(lab.round)
    elif settings.search.planner != "fixed":
        from spio.search.advice.topology import order

        yield from order(settings.search.planner, settings.seed, lab.round, enabled)
    else:
        for module in enabled:
            if module == "model_selection" and _features_unsettled(lab):
                return
            yield module


def _features_unsettled(lab: Lab) -> bool:
    """Models that are fitted before the features are settled must be paid for twice."""
    modules = lab.settings.modules
    if lab.settings.search.rounds is not None or not modules.feature_engineering.enabled:
        return False
    if lab.budget.spent > _FEATURE_SHARE * lab.budget.seconds or not modules.candidates:
        return False
    active = any(p.round == lab.round and not p.baseline for p in lab.evidence.plans.values())
    return bool(active and lab.agents["feature_engineering"].candidates(lab.context()))


def _candidates(lab: Lab, module: Module) -> list[Plan]:
    plans = []
    # Past its share of the time, a change of features would come too late for the models to use.
    late = module in MODULES[:2] and lab.round > 1 and lab.left < 0.45 * lab.budget.seconds
    if not late and isinstance(lab.evidence.outcomes.get(lab.base.key), Scored):
        plans = lab.agents[module].candidates(lab.context())[: lab.settings.modules.candidates]
    if lab.settings.review and plans:
        from spio.search.advice.review import review

        plans = review(plans, lab)
    return [*own_plans(lab, module), *plans]


def _tuning_ahead(lab: Lab) -> list[Need]:
    """While a model learns its settings on one core, the others can begin the tuning."""
    modules = lab.settings.modules
    if not (modules.tuning.enabled and modules.candidates) or lab.settings.review:
        return []
    plans = lab.agents["tuning"].candidates(lab.context())[:1]
    return [need for plan in plans for need in first_work(lab, plan)]


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
