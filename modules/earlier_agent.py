"""Proposes the plans that an earlier run chose, which compete like any others."""

from collections.abc import Sequence
from dataclasses import replace

from spio.core.plan import Module, Plan
from spio.modules.agent import Agent, Context


class EarlierAgent(Agent):
    """Built-in models and their tuning are left to their own agents, who size them anew."""

    def __init__(self, module: Module, chosen: Sequence[Plan]) -> None:
        """`chosen` has the tuning plan of each of that run's members, the heaviest first."""
        self._module, self._chosen = module, chosen

    def propose(self, context: Context) -> list[Plan]:
        chosen, self._chosen = self._chosen, ()
        plans = filter(None, (self._again(last.lineage, context) for last in chosen))
        return list({p.id: p for p in plans if p.id not in context.evidence.plans}.values())

    def _again(self, lineage: Sequence[Plan], context: Context) -> Plan | None:
        plans = [plan for plan in lineage if plan.module == self._module and not plan.baseline]
        plans = [replace(plan, round=context.round) for plan in plans]
        if not plans or self._module == "preprocessing":
            return plans[0] if plans else None
        if self._module == "feature_engineering":
            return context.base.stack[0].followed_by(*plans)
        if plans[0].source == "builtin":
            return None
        if self._module == "model_selection":
            return context.base["feature_engineering"].followed_by(*plans)
        models = (path["model_selection"] for path in context.evidence.finished)
        return next((m.followed_by(*plans) for m in models if m.name == lineage[-2].name), None)
