"""Plans which model to fit, on which features."""

import math

from spio.core.plan import Plan, PlanPath
from spio.modules.agent import Context
from spio.modules.model_selection import families

# Rows from which a family cannot match trees that go on gaining for long. Below that, such gains
# may come from near twins among the rows, which suit a forest.
_COARSE = {"additive": 2500, "forest": 12_000}
_LEADERS = 3  # families that are also tried on the runner-up features


class ModelAgent:
    def baseline(self, context: Context, parent: str | None) -> Plan:
        family = families.baseline(context)
        return Plan("model_selection", family.name, family.code, family.why, parent, baseline=True)

    def candidates(self, context: Context) -> list[Plan]:
        if context.base is None:
            return []
        evidence = context.evidence
        ranks = list(dict.fromkeys(path["model_selection"].name for path in context.finished))
        earlier = evidence.plans_of("model_selection")
        options = []
        for family in families.others(context):
            parent, promise, why = context.base, family.promise, family.why
            tried = [plan for plan in earlier if plan.name == family.name]
            if tried and family.name not in ranks:
                continue
            if context.rows > _COARSE.get(family.name, math.inf) and _learnt_closely(context):
                continue
            if tried:
                rank = ranks.index(family.name)
                promise, why = 0.8 - 0.12 * rank, f"{why} It ranks {rank + 1} among the families"
                if any(plan.parent == parent["feature_engineering"].id for plan in tried):
                    other = _runner_up(context, {plan.parent for plan in tried})
                    if other is None or rank >= _LEADERS or len(tried) >= 3:
                        continue
                    parent, promise = other, promise / 2
                    why += ", and features that lost with trees may suit it."
                else:
                    why += ", and better features have been found since."
            parent_id = parent["feature_engineering"].id
            plan = Plan("model_selection", family.name, family.code, why, parent_id, context.round)
            options.append((promise, family.seconds, plan))
        # The first tuning of the baseline is the surest gain of all, so its time is left for it.
        tuned = any(not plan.baseline for plan in evidence.plans_of("tuning"))
        left, plans = context.affordable * (0.9 if tuned else 0.55), []
        for _, seconds, plan in sorted(options, key=lambda option: -option[0]):
            if (cost := seconds * (1 + 1 / context.folds)) < left:  # the first fold learns too
                left -= cost
                plans.append(plan)
        return plans


def _learnt_closely(context: Context) -> bool:
    scored = context.scored(context.base)
    return scored is not None and scored.learnt.get("rounds_times_rate", 0) > 20


def _runner_up(context: Context, used: set[str | None]) -> PlanPath | None:
    """The plain features if the best are not; otherwise the nearest miss."""
    evidence = context.evidence

    def merit(path: PlanPath) -> tuple[bool, float]:
        features = path["feature_engineering"]
        return features.baseline, evidence.gains.get(features.id, 0.0)

    assert context.base is not None
    paths = [
        scored.path
        for scored in evidence.scored
        if scored.path["preprocessing"] == context.base["preprocessing"]
        and scored.path["feature_engineering"].id not in used
        and evidence.gains.get(scored.path["feature_engineering"].id, 0.0) > -0.01
    ]
    return max(paths, key=merit, default=None)
