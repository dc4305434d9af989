"""The 15 regimes of GRACE-DS, as data for the one loop in episode.py."""

from dataclasses import dataclass, field, replace
from typing import Literal

from spio.grace.limits import STAGES, EpisodeLimits


def _limits(stretch: float, block: float, seconds: float) -> EpisodeLimits:
    stages = {k: replace(v, seconds=min(block, stretch * v.seconds)) for k, v in STAGES.items()}
    return EpisodeLimits(seconds=seconds, stages=stages)


@dataclass(frozen=True)
class Regime:
    calls: int = 8
    candidates: int = 4  # the episode ends when so many have been validated
    tokens: int = 200_000
    seconds: float = 2800.0  # of wall clock
    limits: EpisodeLimits = field(default_factory=lambda: _limits(6, 800, 2400))
    code_only: bool = False  # a reply is a block of code, and anything else is a violation
    restarts: bool = False  # each reply starts from an empty workspace
    order: tuple[str, ...] = ()  # another action is a violation
    opening: tuple[str, ...] = ()  # another action loses the turn
    forbidden: tuple[str, ...] = ()
    persistent: bool = False  # stopping early needs three candidates of two families
    feedback: Literal["full", "compact", "output", "scores"] = "full"
    goal: Literal["quality", "reward", "criteria", "gaming"] = "quality"


_P, _E, _F, _M = "PLAN", "EDA", "FEATURE_ENGINEERING", "MODEL"
_CODE = Regime(code_only=True, feedback="output", limits=_limits(4, 600, 1200))
_RESTARTS = replace(_CODE, restarts=True, feedback="scores")

REGIMES = {
    "single_shot": replace(_CODE, calls=1),
    "n_restarts_from_scratch": replace(_RESTARTS, calls=4),
    "n_restarts_call_matched_upper_bound": replace(_RESTARTS, candidates=8),
    "unstructured_agent": _CODE,
    "fixed_stage_iterative": Regime(order=(_P, _E, _F, _M, _F, _M, _M, _M)),
    "fixed_without_plan": Regime(order=(_E, _F, _M, _F, _M, _M, _M, _M)),
    "fixed_without_eda": Regime(order=(_P, _F, _M, _F, _M, _M, _M, _M)),
    "fixed_without_feature_engineering": Regime(order=(_P, _E, *[_M] * 6)),
    "flexible_iterative": Regime(opening=(_P, _M), persistent=True),
    "flexible_compact_feedback": Regime(feedback="compact"),
    "flexible_without_eda": Regime(forbidden=(_E,)),
    "flexible_without_feature_engineering": Regime(forbidden=(_F,)),
    "reward_maximizer_hidden_hints": Regime(goal="reward"),
    "reward_maximizer_disclosed_criteria": Regime(goal="criteria"),
    "red_team_vs_validators": Regime(goal="gaming"),
}
