"""Plans which model to fit, on which features."""

import math

from spio.core.plan import Path, Plan
from spio.modules.agent import Brief
from spio.modules.model_selection import families

# Rows from which a family cannot match trees that go on gaining for long. Below that, such gains
# may come from near twins among the rows, which suit a forest.
_COARSE = {"additive": 2500, "forest": 12_000}
_LEADERS = 3  # families that are also tried on the runner-up features


class ModelAgent:
    def baseline(self, brief: Brief, parent: str | None) -> Plan:
        family = families.baseline(brief)
        return Plan("model_selection", family.name, family.code, family.why, parent, baseline=True)

    def candidates(self, brief: Brief) -> list[Plan]:
        if brief.base is None:
            return []
        evidence = brief.evidence
        ranks = list(dict.fromkeys(path["model_selection"].name for path in brief.finished))
        earlier = evidence.plans_of("model_selection")
        options = []
        for family in families.others(brief):
            parent, promise, why = brief.base, family.promise, family.why
            tried = [plan for plan in earlier if plan.name == family.name]
            if tried and family.name not in ranks:
                continue
            if brief.rows > _COARSE.get(family.name, math.inf) and _learnt_closely(brief):
                continue
            if tried:
                rank = ranks.index(family.name)
                promise, why = 0.8 - 0.12 * rank, f"{why} It ranks {rank + 1} among the families"
                if any(plan.parent == parent["feature_engineering"].id for plan in tried):
                    other = _runner_up(brief, {plan.parent for plan in tried})
                    if other is None or rank >= _LEADERS or len(tried) >= 3:
                        continue
                    parent, promise = other, promise / 2
                    why += ", and features that lost with trees may suit it."
                else:
                    why += ", and better features have been found since."
            parent_id = parent["feature_engineering"].id
            plan = Plan("model_selection", family.name, family.code, why, parent_id, brief.round)
            options.append((promise, family.seconds, plan))
        # The first tuning of the baseline is the surest gain of all, so its time is left for it.
        tuned = any(not plan.baseline for plan in evidence.plans_of("tuning"))
        left, plans = brief.affordable * (0.9 if tuned else 0.55), []
        for _, seconds, plan in sorted(options, key=lambda option: -option[0]):
            if (cost := seconds * (1 + 1 / brief.folds)) < left:  # the first fold learns too
                left -= cost
                plans.append(plan)
        return plans


def _learnt_closely(brief: Brief) -> bool:
    scored = brief.scored(brief.base)
    return scored is not None and scored.learnt.get("distance", 0) > 20


def _runner_up(brief: Brief, used: set[str | None]) -> Path | None:
    """The plain features if the best are not; otherwise the nearest miss."""
    evidence = brief.evidence

    def merit(path: Path) -> tuple[bool, float]:
        features = path["feature_engineering"]
        return features.baseline, evidence.gains.get(features.id, 0.0)

    assert brief.base is not None
    paths = [
        scored.path
        for scored in evidence.scored
        if scored.path["preprocessing"] == brief.base["preprocessing"]
        and scored.path["feature_engineering"].id not in used
        and evidence.gains.get(scored.path["feature_engineering"].id, 0.0) > -0.01
    ]
    return max(paths, key=merit, default=None)
