"""Plans features: each candidate is one idea, stacked on the best features so far."""

from collections.abc import Sequence
from dataclasses import replace

from spio.core.evidence import Outcome
from spio.core.plan import Plan
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.feature_engineering.columns import Columns, Proposal
from spio.modules.feature_engineering.ideas import IDEAS, Idea
from spio.modules.template import rationale, render

_AT_ONCE = 2


class FeatureAgent(BuiltinAgent):
    _left = 0  # plans that this turn may still have

    @staticmethod
    def baseline(context: Context) -> Plan:
        why = "Uses the columns as they are, less any whose labels hardly repeat."
        code = render("feature_engineering/plans/plain.py")
        return Plan(
            "feature_engineering", "plain", code, why, baseline=True, selects=True, shared=True
        )

    def propose(self, context: Context) -> list[Plan]:
        plans = super().propose(context)
        self._left = min(self._count, _AT_ONCE) - len(plans) if plans else 0
        return plans

    def revise(self, context: Context, outcomes: Sequence[Outcome]) -> list[Plan]:
        left, self._left = self._left, 0
        return self._reviewed(self._first(context)[:left]) if left else []

    def candidates(self, context: Context) -> list[Plan]:
        # An idea is spent once it has lost. One that won, but by less than a rival, is tried again
        # on top of that rival.
        evidence, stack = context.evidence, {plan.id for plan in context.base.stack}
        spent = {
            plan.name
            for plan in evidence.plans_of("feature_engineering")
            if plan.source == "builtin" and (plan.id in stack or evidence.status[plan.id] != "kept")
        }
        columns, plans = Columns(context), list[Plan]()
        for idea in IDEAS:
            if idea.name in spent or not (idea.likely or context.can_gamble()):
                continue
            if proposal := idea.propose(columns):
                spent.add(idea.name)
                if (plan := context.stacked(_plan(idea, proposal))).id not in evidence.plans:
                    plans.append(plan)
            # What will probably win goes alone, so that the next is tried once, on top of it.
            if len(plans) == _AT_ONCE or (plans and idea.likely):
                break
        return plans


def _plan(idea: Idea, proposal: Proposal) -> Plan:
    code = render(
        f"feature_engineering/plans/{idea.template or idea.name}.py", **proposal.constants
    )
    plan = Plan("feature_engineering", idea.name, code, proposal.why or rationale(code))
    return replace(plan, selects=idea.selects, presumed=idea.presumed, shared=idea.shared)
