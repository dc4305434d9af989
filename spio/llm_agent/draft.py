"""A plan on its way from an LLM's reply to the race."""

from dataclasses import dataclass, replace

from spio.core.plan import MODULES, Module, Plan, module_of
from spio.validators.smoke_test import Fault


@dataclass(frozen=True)
class Try:
    """One repair, as later tries are shown it."""

    error: str
    module: Module
    diagnosis: str
    change: str


@dataclass(frozen=True)
class Draft:
    plan: Plan
    key: str  # its place in the run, which names its repairs' calls
    cut_off: bool = False  # whether the reply ended inside its code
    depth: int = 1  # so many plans at the end of its lineage have never worked
    tries: tuple[Try, ...] = ()

    @property
    def unproven(self) -> list[Plan]:
        return [plan for plan in self.plan.lineage[-self.depth :] if plan.source == "llm"]

    def suspect(self, fault: Fault) -> Plan:
        """The plan that a repair starts from: the LLM's last new one at or above the fault."""
        shown = MODULES.index(module_of(fault.step))
        above = [plan for plan in self.unproven if MODULES.index(plan.module) <= shown]
        return above[-1] if above else self.unproven[0]

    def with_plan(self, old: Plan, new: Plan) -> "Draft":
        lineage = self.plan.lineage
        below = lineage[lineage.index(old) + 1 :]
        return replace(self, plan=new.followed_by(*below), depth=max(self.depth, len(below) + 1))
