"""What has been tried so far, and how it went."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, Plan, PlanPath, module_of
from spio.core.tuning_plan import fixed_settings

Status = Literal["proposed", "kept", "dropped", "failed", "rejected", "skipped"]


@dataclass(frozen=True)
class Scored:
    path: PlanPath
    losses: Mapping[int, float]  # by fold; lower is better
    core_loss: float | None  # the smooth loss on the core folds, once it has them all
    seconds: float  # worker time for one more fold, features apart
    learnt: Mapping[str, Any]  # settings that the model found for itself on the first fold
    # What each step before the model gave on the first fold: column name to
    # {"dtype", "missing" (a share), "distinct"}.
    outputs: Mapping[str, Mapping[str, Mapping[str, Any]]]
    importance: Mapping[str, float]  # share of the model's gain by feature, where it tells

    @property
    def loss(self) -> float:
        return sum(self.losses.values()) / len(self.losses)


@dataclass(frozen=True)
class Failed:
    path: PlanPath
    step: str  # where it surfaced; the cause may lie upstream
    reason: str  # may quote cell values
    # "error", "timeout", "memory" or "crash"; "rejected" by the gate; or, through no known fault
    # of the plan, "unchecked" by the gate or cut short by the "budget".
    cause: str = "error"
    printed: str = ""

    @property
    def blameless(self) -> bool:
        return self.cause in ("budget", "unchecked")

    def report(self, journal: Journal) -> None:
        journal.append(
            "failure",
            path=self.path.key,
            plans=self.path.ids | {module_of(self.step): self.path[self.step].id},
            module=module_of(self.step),
            cause=self.cause,
            reason=self.reason,
        )


Outcome = Scored | Failed


class Evidence:
    """Only these methods change it, and they tell the journal."""

    base: PlanPath  # the best preprocessing and features so far, with the baseline model

    def __init__(self, journal: Journal) -> None:
        self.plans: dict[str, Plan] = {}  # by id, in the order proposed
        self.status: dict[str, Status] = {}  # by plan id
        self.gains: dict[str, float] = {}  # by plan id: share of the loss removed
        self.spreads: dict[str, float] = {}  # the standard errors of those gains
        self.outcomes: dict[str, Outcome] = {}  # by path key
        self.rejected: set[str] = set()  # keys of paths that may not be chosen
        self._journal = journal

    @property
    def scored(self) -> list[Scored]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Scored)]

    @property
    def finished(self) -> list[PlanPath]:
        """The paths that have all the core folds and may be chosen, best first."""
        whole = [s for s in self.scored if s.core_loss is not None]
        whole.sort(key=lambda scored: scored.core_loss or 0.0)
        return [scored.path for scored in whole if scored.path.key not in self.rejected]

    @property
    def leader(self) -> PlanPath:
        """The best path on the best features."""
        alike = (path for path in self.finished if path.prefix_key == self.base.prefix_key)
        return next(alike, self.base)

    def score_of(self, path: PlanPath) -> Scored | None:
        outcome = self.outcomes.get(path.key)
        return outcome if isinstance(outcome, Scored) else None

    def plans_of(self, module: Module) -> list[Plan]:
        return [plan for plan in self.plans.values() if plan.module == module]

    def path_for(self, plan: Plan) -> PlanPath:
        """The plan and its ancestors, continued with the later plans of its judge or the base."""
        at, later = MODULES.index(plan.module), (plan.judge or self.base).plans
        copies = (replace(p, round=plan.round) if plan.judge else p for p in later)
        last = plan.followed_by(*(p for p in copies if MODULES.index(p.module) > at))
        return PlanPath(last.lineage, plan.judge.params if plan.judge else fixed_settings(last))

    def add(self, plan: Plan) -> None:
        for new in plan.lineage:
            if new.id not in self.plans:
                self.plans[new.id], self.status[new.id] = new, "proposed"
                facts = facts_of(new) | {"selects": new.selects, "shared": new.shared}
                self._journal.append("plan", **facts, code=new.code)

    def mark(
        self, plan: Plan, status: Status, gain: float | None = None, spread: float = 0.0
    ) -> None:
        self.add(plan)
        self.status[plan.id] = status
        if gain is not None and math.isfinite(gain):
            self.gains[plan.id], self.spreads[plan.id] = gain, spread
        self._journal.append("verdict", plan=plan.id, status=status, gain=self.gains.get(plan.id))

    def record(self, outcome: Outcome) -> None:
        self.outcomes[outcome.path.key] = outcome

    def lead(self, path: PlanPath) -> None:
        """Make `path` the base, on which later plans build."""
        self.add(path["tuning"])
        self.base = path

    def reject(self, path: PlanPath, culprit: Plan | None = None) -> None:
        """Rule out this path, and every other that runs the culprit's code."""
        self.rejected.add(path.key)
        if culprit:
            self.mark(culprit, "rejected")
            for key, outcome in self.outcomes.items():
                if any(plan.code == culprit.code for plan in outcome.path.plans):
                    self.rejected.add(key)


def facts_of(plan: Plan) -> dict[str, Any]:
    """What the journal and the summary say of a plan."""
    names = ("id", "name", "module", "round", "baseline", "source", "rationale")
    return {key: getattr(plan, key) for key in names} | {"parent": plan.parent and plan.parent.id}
