"""A plan on its way from an LLM's reply to the race."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spio.core.plan import MODULES, Module, Plan


@dataclass(frozen=True)
class Fault:
    module: Module  # where it showed; the cause may lie elsewhere
    advice: str = ""  # our own words
    detail: str = ""  # from the plan's process, so it may quote cells
    printed: str = ""

    def __str__(self) -> str:
        return f"{self.advice}\n{self.detail}".strip()


@dataclass(frozen=True)
class Try:
    """One repair, as later tries are shown it."""

    error: str
    module: Module
    diagnosis: str
    change: str


@dataclass(frozen=True)
class Draft:
    plans: tuple[Plan, ...]  # from preprocessing down to the plan that will be raced
    start: int  # those before this position have worked before
    key: str  # its place in the run, which names its repairs' calls
    fault: Fault | None = None
    tries: tuple[Try, ...] = ()
    cut_off: bool = False  # whether the reply ended inside its code
    params: Mapping[str, Any] | None = None  # the model's settings, if they are known already

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    @property
    def suspect(self) -> Plan:
        """The plan that a repair starts from: the LLM's last new one at or above the fault."""
        shown = MODULES.index(self.fault.module) if self.fault else len(MODULES)
        new = [plan for plan in self.plans[self.start :] if plan.source == "llm"]
        above = [plan for plan in new if MODULES.index(plan.module) <= shown]
        return above[-1] if above else new[0]

    def with_plan(self, plan: Plan) -> "Draft":
        at = MODULES.index(plan.module)
        plans = chained([*self.plans[:at], plan, *self.plans[at + 1 :]])
        return replace(self, plans=plans, start=min(self.start, at), fault=None)


def chained(plans: Sequence[Plan]) -> tuple[Plan, ...]:
    """The plans, each the child of the one before it."""
    chain = [plans[0]]
    for plan in plans[1:]:
        chain.append(plan if plan.parent == chain[-1].id else replace(plan, parent=chain[-1].id))
    return tuple(chain)
