"""What an agent is told, and what it must answer. An agent runs nothing."""

from dataclasses import dataclass
from typing import Protocol

from spio.core.budget import Allowance
from spio.core.evidence import Evidence, Scored
from spio.core.plan import Plan, PlanPath
from spio.core.profile import Profile
from spio.core.task import Task


@dataclass(frozen=True)
class Context:
    task: Task
    profile: Profile
    metric: str
    evidence: Evidence
    round: int
    base: PlanPath | None  # the best preprocessing and features so far, with the baseline model
    finished: tuple[PlanPath, ...]  # paths that have all their folds, best first
    rows: int  # that one fit trains on
    time: Allowance
    pace: float
    affordable: float  # ...whereas this, what is left of them now, only rules plans out
    folds: int  # that a path needs to be chosen
    catboost: bool

    def scored(self, path: PlanPath | None) -> Scored | None:
        outcome = self.evidence.outcomes.get(path.key) if path else None
        return outcome if isinstance(outcome, Scored) else None

    @property
    def first_folds(self) -> int:
        """About how many folds a plan is given before it may be dropped."""
        return min(self.folds, 4, -(-8400 // self.rows))

    def can_gamble(self) -> bool:
        """Whether there is time to try preprocessing or features that will probably not help."""
        scored = self.scored(self.base)
        cost = (scored.seconds + 0.2) * (self.first_folds + 1) if scored else 0.0
        return cost < 0.07 * self.affordable * self.folds

    @property
    def features(self) -> dict[str, float]:
        """The columns that the base's model was given, with their shares of its gain."""
        scored = self.scored(self.base)
        if scored and scored.importance:
            return dict(scored.importance)
        return dict.fromkeys(self.task.columns, 1 / len(self.task.columns))


class Agent(Protocol):
    def baseline(self, context: Context, parent: str | None) -> Plan:
        """The least that a pipeline needs. Its code is the same all through a search."""

    def candidates(self, context: Context) -> list[Plan]:
        """Plans that are not in the evidence yet, the most promising first."""
