"""Plans features: each candidate adds one idea to the best features so far."""

from spio.core.plan import Plan
from spio.modules.agent import Context
from spio.modules.feature_engineering.design import Design
from spio.modules.feature_engineering.ideas import Ideas
from spio.modules.template import render

_AT_ONCE = 2
_LIKELY = ("structure", "text")  # where these apply, they seldom fail to help
_NARROW = 150  # columns; past that, screening may give each fold other ones


class FeatureAgent:
    def __init__(self) -> None:
        self._designs: dict[str, Design] = {}  # by code

    def baseline(self, context: Context, parent: str | None) -> Plan:
        why = "Uses the columns as they are, less any whose labels hardly repeat."
        code = render("feature_engineering/plans/plain.py")
        return Plan("feature_engineering", "plain", code, why, parent, baseline=True)

    def candidates(self, context: Context) -> list[Plan]:
        if context.base is None:
            return []
        design = self._designs.get(context.base["feature_engineering"].code, Design())
        # An idea is spent once it has lost. One that won, but by less than a rival, is tried again
        # on top of that rival.
        spent = set(design.ideas)
        for plan in context.evidence.plans_of("feature_engineering"):
            if plan.code in self._designs and context.evidence.status[plan.id] != "kept":
                spent.add(self._designs[plan.code].ideas[-1])
        plans = []
        for think in Ideas(context, design, _available(context)):
            name = think.__name__
            if name not in _LIKELY and not context.can_gamble():
                break
            if name in spent or (idea := think()) is None:
                continue
            grown = design + Design((name,)) + idea[0]
            self._designs[grown.code()] = grown
            title = f"plus_{name}" if design.ideas else name
            parent = context.base["preprocessing"].id
            plan = Plan("feature_engineering", title, grown.code(), idea[1], parent, context.round)
            if plan.id not in context.evidence.plans:
                plans.append(plan)
            if len(plans) == _AT_ONCE:
                break
        return plans


def _available(context: Context) -> set[str]:
    """The table's columns that the preprocessing plan passes on with their kind unchanged."""
    scored = context.scored(context.base)
    if scored is None or len(context.task.columns) > _NARROW >= len(
        scored.outputs["preprocessing"]
    ):
        return set()
    dtypes = context.profile.sample.dtypes
    return {
        name
        for name, facts in scored.outputs["preprocessing"].items()
        if name in dtypes.index and facts["dtype"] == str(dtypes[name]) and facts["distinct"] > 1
    }
