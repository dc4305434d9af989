"""What every agent is told, and what it answers: built-in, the user's and an LLM alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from spio.core.budget import Allowance
from spio.core.evidence import Evidence, Outcome
from spio.core.plan import Plan, PlanPath
from spio.core.profile import Profile
from spio.core.task import RelatedProfile, Task

Review = Callable[[Plan], Plan | None]  # the plan as a person accepts it, if they do


class RelatedScreen(Protocol):
    """What an agent may ask about the related tables. See harness/screening.py."""

    tables: tuple[RelatedProfile, ...]
    dated: bool

    def __hash__(self) -> int: ...

    def means(self, queries: Mapping[str, str], rows: int) -> dict[str, float]: ...

    def ranking(self, queries: Mapping[str, str], rows: int) -> list[str]: ...


@dataclass(frozen=True)
class Context:
    task: Task
    profile: Profile
    metric: str
    rows: int  # that one fit trains on
    folds: int  # that a path needs to be chosen
    evidence: Evidence  # to read only
    round: int
    time: Allowance
    catboost: bool
    time_column: str | None = None  # if the rows are split by it
    foundation: bool = False
    text_model: str | None = None  # for sentence embeddings, if it could be loaded
    other_rows: int = 0  # that the run must predict
    related: RelatedScreen | None = None

    @property
    def base(self) -> PlanPath:
        return self.evidence.base

    @property
    def first_folds(self) -> int:
        """About how many folds a plan is given before it may be dropped."""
        return min(self.folds, 4, -(-8400 // self.rows))

    @property
    def features(self) -> dict[str, float]:
        """The columns that the base's model was given, with their shares of its gain."""
        scored = self.evidence.scored and self.evidence.score_of(self.base)
        if scored and scored.importance:
            return dict(scored.importance)
        return dict.fromkeys(self.task.columns, 1 / len(self.task.columns))

    def can_gamble(self, judge: PlanPath | None = None, times: int = 1) -> bool:
        """Whether there is time to try preprocessing or features that will probably not help."""
        scored = self.evidence.score_of(judge or self.base)
        seconds = scored.seconds * self.time.speed + 0.2 if scored else 0.0
        return times * seconds * (self.first_folds + 1) / self.folds < self.time.for_gambles

    def stacked(self, plan: Plan) -> Plan:
        """A feature plan, on top of the best features so far."""
        return replace(plan, parent=self.base["feature_engineering"], round=self.round)

    def runners_up(self, plans: Iterable[Plan]) -> list[Plan]:
        """Those of these feature plans that helped but did not win, on top of the one that did."""
        status, taken = self.evidence.status, {plan.code for plan in self.base.stack}
        kept = (p for p in plans if p.module == "feature_engineering" and status[p.id] == "kept")
        again = {plan.code: self.stacked(plan) for plan in kept if plan.code not in taken}
        return [plan for plan in again.values() if plan.id not in status]


class Agent(ABC):
    """Plans for one module. It never sees a label or computes a score."""

    @abstractmethod
    def propose(self, context: Context) -> list[Plan]:
        """This turn's plans, the most promising first."""

    def prepare(self, context: Context) -> None:  # noqa: B027
        """Its turn is near. Slow work may begin here, to go on while other plans train."""

    def awaited(self, context: Context) -> bool:
        """Whether plans of its are yet to arrive, for which time should be kept."""
        return False

    def preview(self, context: Context) -> list[Plan]:
        """What it would propose now, if that costs nothing to say and may be run at once."""
        return []

    def variants(self, context: Context) -> list[Plan]:
        """Plans that have one `judge`, for the end of a round, when more models are known."""
        return []

    def studies(self, context: Context) -> list[Plan]:
        """Tuning plans to search in the background while time lasts, at most one for a model."""
        return []

    def revise(self, context: Context, outcomes: Sequence[Outcome]) -> list[Plan]:
        """Plans that follow from how its last ones fared, or from the gate's finding on one."""
        return []


class BuiltinAgent(Agent):
    def __init__(self, count: int, review: Review | None = None) -> None:
        self._count, self._review = count, review

    @staticmethod
    @abstractmethod
    def baseline(context: Context) -> Plan:
        """The least that a pipeline needs of this module."""

    @abstractmethod
    def candidates(self, context: Context) -> list[Plan]:
        """Plans that are not in the evidence yet, the most promising first."""

    def propose(self, context: Context) -> list[Plan]:
        return self._reviewed(self._first(context))

    def preview(self, context: Context) -> list[Plan]:
        return [] if self._review else self._first(context)

    def _reviewed(self, plans: list[Plan]) -> list[Plan]:
        return list(filter(None, map(self._review, plans))) if self._review else plans

    def _first(self, context: Context) -> list[Plan]:
        wanted = self._count and context.evidence.score_of(context.base)
        return self.candidates(context)[: self._count] if wanted else []
