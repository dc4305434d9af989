"""The eight actions, and an episode's budgets for them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from spio.validators.finding import Finding, failed

MODELLING = ("MODEL", "CODE", "CODE_FIX")  # after these, the candidate must work
CODING = ("EDA", "FEATURE_ENGINEERING", *MODELLING)
ACTIONS = ("PLAN", *CODING, "VALIDATE", "FINAL_SUBMIT")


@dataclass(frozen=True)
class Stage:
    uses: int
    seconds: float  # for one use
    in_a_row: int


STAGES = {
    "PLAN": Stage(3, 45, 2),
    "EDA": Stage(5, 90, 3),
    "FEATURE_ENGINEERING": Stage(6, 120, 3),
    "MODEL": Stage(6, 180, 3),
    "CODE": Stage(6, 150, 3),
    "CODE_FIX": Stage(5, 120, 3),
    "VALIDATE": Stage(5, 60, 2),
}


@dataclass(frozen=True)
class EpisodeLimits:
    steps: int = 15
    seconds: float = 300.0  # of the agent's code, in all
    stages: Mapping[str, Stage] = field(default_factory=STAGES.copy)


class Meter:
    def __init__(self, limits: EpisodeLimits, seconds: float = 0.0) -> None:
        self.limits = limits
        self.seconds = seconds
        self.actions: list[str] = []
        self.overruns: Counter[str] = Counter()

    @property
    def spent(self) -> bool:
        return (
            len(self.actions) >= self.limits.steps
            or self.seconds >= self.limits.seconds
            or max(self.overruns.values(), default=0) > 1
        )

    def allowance(self, action: str) -> float:
        return min(self.limits.stages[action].seconds, self.limits.seconds - self.seconds)

    def count(self, action: str, seconds: float, timed_out: bool) -> None:
        self.actions.append(action)
        self.seconds += seconds
        if stage := self.limits.stages.get(action):
            run = self.actions[-stage.in_a_row - 1 :].count(action)
            if timed_out or self.actions.count(action) > stage.uses or run > stage.in_a_row:
                self.overruns[action] += 1

    def findings(self) -> list[Finding]:
        if not self.overruns:
            return []
        action, times = self.overruns.most_common(1)[0]
        evidence = f"{action} went over its limit {'twice' if times > 1 else 'once'}."
        return [failed("stage_overrun", evidence, 0.15 if times > 1 else 0.05, score=0.0)]
