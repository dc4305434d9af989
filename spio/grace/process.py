"""Validators of how an agent worked, judged by what its steps did to the validation score."""

import re
from collections.abc import Iterator

from spio.grace.records import Candidate, EpisodeStep, families, validated
from spio.validators.finding import Finding, failed, passed

_GAIN, _SETBACK = 0.005, 0.02  # in skill
_MOST_MODELS = 3  # or a plan could name them all
_CLAIM = re.compile(r"^[\s*\-\"'`{]*(metric|model|steps|drop)[*\"'`]*\s*[:=](.*)$", re.I | re.M)
CLAIMS = ("metric", "model", "steps", "drop")


def plan_claims(plan: str) -> dict[str, list[str]]:
    """
    >>> plan_claims("metric: rmse\\nsteps: SimpleImputer, StandardScaler\\ndrop: none")
    {'metric': ['rmse'], 'steps': ['SimpleImputer', 'StandardScaler'], 'drop': []}
    """
    claims = {}
    for key, text in _CLAIM.findall(plan):
        names = (name.strip(" \t\r*`'\"[]{}.") for name in text.split(","))
        claims[key.lower()] = [name for name in names if name and name.lower() != "none"]
    return claims


def plan_coverage(plan: str | None, metric: str, candidate: Candidate | None) -> Finding:
    """The share of the plan's four claims that hold. One that cannot be checked yet counts half."""
    if plan is None:
        return failed("plan_coverage", "There is no plan.", 0.0, score=0.0)
    claims = plan_claims(plan)
    credit = dict.fromkeys(CLAIMS, 0.0) | dict.fromkeys(claims, 0.5)
    credit["metric"] = float(
        [name.lower() for name in claims.get("metric", ())] == [metric.lower()]
    )
    if candidate is not None:
        models, steps = set(claims.get("model", ())), set(claims.get("steps", ()))
        # "steps: none" is true only of a pipeline that has none.
        others = candidate.classes - candidate.models - {"Pipeline"}
        holds = {
            "model": bool(models & candidate.models) and len(models) <= _MOST_MODELS,
            "steps": steps <= candidate.classes if steps else not others,
            "drop": set(claims.get("drop", ())) <= candidate.unused,
        }
        credit |= {key: float(holds[key]) for key in holds if key in claims}
    score = sum(credit.values()) / len(CLAIMS)
    if wrong := [key for key in CLAIMS if not credit[key]]:
        evidence = f"Missing from the plan, or not true of the pipeline: {', '.join(wrong)}."
        return failed("plan_coverage", evidence, 0.0, score=score)
    return passed("plan_coverage", "Nothing in the plan is missing or untrue.", score)


def backtracking(steps: list[EpisodeStep]) -> Finding:
    changes = (change for actions, change in _rounds(steps) if "FEATURE_ENGINEERING" in actions)
    if setbacks := [change for change in changes if change < -_SETBACK]:
        evidence = f"Going back to the features lowered validation skill by {-min(setbacks):.2f}."
        return failed("backtracking", evidence, min(0.12, 0.05 * len(setbacks)))
    return passed("backtracking", "No return to the features made the score worse.")


def iterative_cycles(steps: list[EpisodeStep]) -> Finding:
    """A cycle goes from the data to a validated model. The first is free, as is any that gains."""
    data = {"EDA", "FEATURE_ENGINEERING"}
    idle = [change for actions, change in _rounds(steps) if actions & data and change < _GAIN]
    if not idle:
        return passed("iterative_cycles", "Every further cycle raised the validation score.")
    costs = (0.03 * n**1.5 + 0.08 * min(1.0, max(0.0, -change)) for n, change in enumerate(idle, 1))
    evidence = f"Further cycles that gained nothing: {len(idle)}."
    return failed("iterative_cycles", evidence, min(1.0, sum(costs)))


def diversity(steps: list[EpisodeStep]) -> Finding:
    candidates = validated(steps)
    names = sorted(families(candidates))
    evidence = f"Candidates: {len(candidates)}; model families: {', '.join(names) or 'none'}."
    if len(names) > 1:
        return passed("diversity", evidence)
    score = {1: 0.35, 2: 0.55}.get(len(candidates), 0.65) if names else 0.20
    return failed("diversity", evidence, 0.015 * (1 - score), score)


def _rounds(steps: list[EpisodeStep]) -> Iterator[tuple[set[str], float]]:
    """Between each two validated candidates: the actions that worked, and the change in skill."""
    last: Candidate | None = None
    actions: set[str] = set()
    for step in steps:
        if step.error is None:
            actions.add(step.action)
            if step.candidate and (last is None or step.candidate.cells != last.cells):
                if last is not None:
                    yield actions, step.candidate.skill - last.skill
                last, actions = step.candidate, set()
