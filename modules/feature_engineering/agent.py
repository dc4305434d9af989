"""Plans features: each candidate is one idea, stacked on the best features so far."""

from spio.core.plan import Plan
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.feature_engineering.ideas import IDEAS, Columns
from spio.modules.template import rationale, render

_AT_ONCE = 2


class FeatureAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        why = "Uses the columns as they are, less any whose labels hardly repeat."
        code = render("feature_engineering/plans/plain.py")
        return Plan("feature_engineering", "plain", code, why, baseline=True, selects=True)

    def candidates(self, context: Context) -> list[Plan]:
        # An idea is spent once it has lost. One that won, but by less than a rival, is tried again
        # on top of that rival.
        evidence, stack = context.evidence, {plan.id for plan in context.base.stack}
        spent = {
            plan.name
            for plan in evidence.plans_of("feature_engineering")
            if plan.source == "builtin" and (plan.id in stack or evidence.status[plan.id] != "kept")
        }
        columns, plans = Columns(context), []
        for idea in IDEAS:
            if idea.name in spent or not (idea.likely or context.can_gamble()):
                continue
            if proposal := idea.propose(columns):
                code = render(f"feature_engineering/plans/{idea.name}.py", **proposal.constants)
                why = proposal.why or rationale(code)
                plan = Plan("feature_engineering", idea.name, code, why, selects=idea.selects)
                if (plan := context.stacked(plan)).id not in evidence.plans:
                    plans.append(plan)
            if len(plans) == _AT_ONCE:
                break
        return plans
