"""What has been tried so far, and how it went."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from spio.core.plan import Module, Plan, PlanPath

Status = Literal["proposed", "kept", "dropped", "failed", "rejected", "skipped"]


@dataclass(frozen=True)
class Scored:
    path: PlanPath
    losses: Mapping[int, float]  # by fold; lower is better
    seconds: float  # worker time for one more fold, features apart
    learnt: Mapping[str, Any]  # settings that the model found for itself on the first fold
    # What the first fold's steps gave: for each of the first two modules, column name to
    # {"dtype", "missing" (a share), "distinct"}.
    outputs: Mapping[str, Mapping[str, Mapping[str, Any]]]
    importance: Mapping[str, float]  # share of the model's gain by feature, where it tells

    @property
    def loss(self) -> float:
        return sum(self.losses.values()) / len(self.losses)


@dataclass(frozen=True)
class Failed:
    path: PlanPath
    module: Module  # where it surfaced; the cause may lie upstream
    reason: str  # may quote cell values
    cause: Literal["error", "timeout", "memory", "crash", "rejected", "budget"] = "error"
    printed: str = ""


Outcome = Scored | Failed


@dataclass
class Evidence:
    plans: dict[str, Plan] = field(default_factory=dict)  # by id, in the order proposed
    status: dict[str, Status] = field(default_factory=dict)  # by plan id
    gains: dict[str, float] = field(default_factory=dict)  # by plan id: share of the loss removed
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by path key

    def plans_of(self, module: Module) -> list[Plan]:
        return [plan for plan in self.plans.values() if plan.module == module]

    def outcomes_of(self, plan: Plan) -> list[Outcome]:
        return [o for o in self.outcomes.values() if o.path[plan.module].id == plan.id]

    @property
    def scored(self) -> list[Scored]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Scored)]
