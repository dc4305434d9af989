"""The plans that `data.monotone` rules out. runtime/monotone.py keeps the promise itself."""

import ast
from collections.abc import Iterable

from spio.core.evidence import Failed
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.core.settings import Settings
from spio.core.task import Task
from spio.modules.model_selection.families import not_monotone
from spio.runtime.monotone import DECLARATION
from spio.runtime.phrases import listed, quoted
from spio.runtime.source import declared, parsed
from spio.search.race import Race


def left_out(task: Task, settings: Settings) -> str:
    models = ", ".join(not_monotone()) + ", and an LLM's" * (settings.llm.provider != "none")
    return (
        f"To keep data.monotone, no feature is derived from {listed(list(task.monotone))}, and "
        f"models that cannot promise it are left out: {models}."
    )


def allowed(plans: Iterable[Plan], race: Race, journal: Journal) -> list[Plan]:
    evaluator, kept = race.evaluator, []
    for plan in plans:
        if why := _objection(plan, evaluator.trainer.task):
            journal.warn(f"To keep data.monotone, the plan {plan.name} was left out: {why}.")
            path = evaluator.evidence.path_for(plan)
            race.withdraw(plan, Failed(path, plan.module, f"data.monotone: {why}.", "rejected"))
        else:
            kept.append(plan)
    return kept


def _objection(plan: Plan, task: Task) -> str | None:
    if not task.monotone or plan.source == "builtin" or plan.module == "tuning":
        return None
    if plan.module == "model_selection":
        promised = declared(plan.code).get(DECLARATION) is True
        return None if promised else f"it does not declare {DECLARATION} = True"
    if plan.module == "preprocessing" and "build_target" in plan.code:
        return "its transform of the target may not keep the order"
    # It would do no harm, as it is shown a constant. But it would not do what its author meant.
    nodes = ast.walk(parsed(plan.code)) if plan.source == "user" else ()
    words = [n.attr if isinstance(n, ast.Attribute) else getattr(n, "value", None) for n in nodes]
    return next((f"it reads {quoted(name)}" for name in task.monotone if name in words), None)
