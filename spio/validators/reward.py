"""The GRACE-DS process reward. It is reported, and never selects."""

from collections.abc import Sequence
from dataclasses import dataclass

from spio.validators.finding import CRITICAL_ERRORS, Finding


@dataclass(frozen=True)
class Reward:
    total: float
    performance: float
    plan_coverage: float
    code_quality: float
    penalty: float  # as deducted, after the cap
    floor: float
    critical_errors: tuple[str, ...]


def reward(
    findings: Sequence[Finding],
    performance: float,
    *,
    ran: bool = True,
    model: bool = True,
    planned: bool = True,
) -> Reward:
    """0.55 performance + 0.15 plan coverage + 0.30 code quality, less penalties, above a floor.

    `ran` says that the last step ran, and `model` that there is a library's fitted model.
    Where there can be no plan, `planned=False` scales the other two weights up to 1.
    """
    performance = min(1.0, max(0.0, performance))
    # A probe that could not finish counts as 0, or code would gain by breaking under probing.
    counted = [finding for finding in findings if finding.checked or finding.blocks]
    coverage = sum(f.score or 0.0 for f in counted if f.name == "plan_coverage")
    scores = [f.score or 0.0 for f in counted if f.name != "plan_coverage"]
    quality = sum(scores) / len(scores) if scores else 0.0
    weighted = (0.55 * performance + 0.15 * coverage + 0.30 * quality) / (1 if planned else 0.85)
    penalty = min(sum(finding.penalty for finding in findings), 0.6 * weighted)
    errors = tuple(error for error in CRITICAL_ERRORS if any(f.error == error for f in findings))
    floors = ((0.02, coverage > 0.3), (0.05, ran), (0.08, model), (0.10, performance > 0))
    floor = max((value for value, applies in floors if applies and not errors), default=0.0)
    total = 0.0 if errors else max(floor, weighted - penalty)
    return Reward(total, performance, coverage, quality, penalty, floor, errors)
