"""Plans which model to fit, on which features."""

import math

from spio.core.plan import Plan
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.model_selection import families

# The numbers here were set by hand on the tables of docs/benchmarks.md, and not measured singly.
# Rows from which a family cannot match trees that go on gaining for long. Below that, such gains
# may come from near twins among the rows, which suit a forest.
_COARSE = {"additive": 2500, "forest": 12_000}
_FAR_AHEAD = 0.1  # of the loss, which no other family makes up without those features
_LEADERS = 3  # families that are also tried on the runner-up features


class ModelAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        family = families.baseline(context)
        return Plan("model_selection", family.name, family.code, family.why, baseline=True)

    def candidates(self, context: Context) -> list[Plan]:
        evidence = context.evidence
        ranks = list(dict.fromkeys(path["model_selection"].name for path in evidence.finished))
        earlier = evidence.plans_of("model_selection")
        options = []
        for family in families.others(context):
            parent, promise, why = context.base["feature_engineering"], family.promise, family.why
            tried = [plan for plan in earlier if plan.name == family.name]
            if tried and family.name not in ranks:
                continue
            if context.rows > _COARSE.get(family.name, math.inf) and _learnt_closely(context):
                continue
            if tried:
                rank = ranks.index(family.name)
                promise, why = 0.8 - 0.12 * rank, f"{why} It ranks {rank + 1} among the families"
                if any(plan.parent == parent for plan in tried):
                    other = _runner_up(context, {plan.parent for plan in tried})
                    if other is None or rank >= _LEADERS or len(tried) >= 3:
                        continue
                    parent, promise = other, promise / 2
                    why += ", and features that lost with trees may suit it."
                else:
                    why += ", and better features have been found since."
            plan = Plan("model_selection", family.name, family.code, why, parent, context.round)
            options.append((promise, family.seconds, plan))
        left, plans = context.time.for_models, []
        for _, seconds, plan in sorted(options, key=lambda option: -option[0]):
            if (cost := seconds * (1 + 1 / context.folds)) < left:  # the first fold learns too
                left -= cost
                plans.append(plan)
        return plans


def _learnt_closely(context: Context) -> bool:
    scored = context.evidence.score_of(context.base)
    return scored is not None and scored.learnt.get("rounds_times_rate", 0) > 20


def _runner_up(context: Context, used: set[Plan | None]) -> Plan | None:
    """The plain features if the best are not far ahead of them; otherwise the nearest miss."""
    gains, stack = context.evidence.gains, context.base.stack
    ahead = {
        plan: sum(gains.get(p.id, 0.0) for p in stack[at + 1 :]) for at, plan in enumerate(stack)
    }
    plans = [
        plan
        for scored in context.evidence.scored
        if scored.path["preprocessing"] == context.base["preprocessing"]
        and (plan := scored.path["feature_engineering"]) not in used
        and gains.get(plan.id, 0.0) > -0.01
        and ahead.get(plan, ahead.get(plan.parent or plan, 0.0)) < _FAR_AHEAD
    ]
    return max(plans, key=lambda plan: (plan.baseline, gains.get(plan.id, 0.0)), default=None)
