"""Enters the LLM's plans in the race, on terms under which they can only help."""

from collections.abc import Sequence
from dataclasses import replace

from spio.core.evidence import Outcome, Scored
from spio.core.plan import Plan, PlanPath
from spio.llm_agent.joining import joined
from spio.search.advice.draft import Draft, Fault
from spio.search.advice.examiner import fault_of
from spio.search.gate import Rejection
from spio.search.lab import Lab


class Entry:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._builtin: Plan | None = None  # the best features that the built-in agent has found
        self._written: Plan | None = None  # the LLM's part of the best features
        self._set_aside: PlanPath | None = None

    def race(self, drafts: list[Draft]) -> list[Draft]:
        lab = self._lab
        outcomes, rejection = self._contest([draft.plan for draft in drafts])
        raced = []
        for draft, outcome in zip(drafts, outcomes, strict=True):
            fault = fault_of(outcome)
            if rejection and rejection.checked and outcome.path.key in lab.rejected:
                fault = Fault(rejection.module, detail=rejection.reason)
            for plan in draft.plans[draft.start : -1]:
                lab.mark(plan, lab.evidence.status[draft.plan.id])
            raced.append(replace(draft, fault=fault))
        return raced

    def set_aside(self) -> None:
        """Let the built-in agent add to its own best features, which is all that it can read."""
        lab = self._lab
        if lab.base["feature_engineering"].source == "llm" and self._builtin:
            self._set_aside = lab.base
            lab.base = lab.path_for(self._under_base(self._builtin))
            lab.trial([lab.base])  # new only if the preprocessing has changed since
        else:
            self._builtin = lab.base["feature_engineering"]

    def take_back(self) -> None:
        """Undo `set_aside`, unless the built-in agent has meanwhile done better."""
        lab = self._lab
        before, self._builtin = self._builtin, lab.base["feature_engineering"]
        if self._set_aside is not None:
            lab.base, self._set_aside = self._set_aside, None
            if before and self._builtin.code != before.code:
                self._contest([self._builtin, *self._joined(self._written)])

    def join(self, drafts: Sequence[Draft]) -> None:
        """Try the best of these feature plans together with the built-in ones."""
        lab = self._lab
        plans = [draft.plan for draft in drafts if draft.plan.id in lab.evidence.gains]
        best = max(plans, key=lambda plan: lab.evidence.gains[plan.id], default=None)
        if best is None:
            return
        both = self._joined(best)
        self._contest(both)
        if lab.base["feature_engineering"].code in [plan.code for plan in (best, *both)]:
            self._written = best

    def _joined(self, written: Plan | None) -> list[Plan]:
        builtin = self._builtin
        if not written or not builtin or builtin.baseline or builtin.source != "builtin":
            return []
        both = joined(builtin, written)
        return [self._under_base(both)] if both and self._lab.left > 0 else []

    def _under_base(self, features: Plan) -> Plan:
        return replace(features, parent=self._lab.base["preprocessing"].id)

    def _contest(self, plans: Sequence[Plan]) -> tuple[list[Outcome], Rejection | None]:
        """Everything later builds on the winner, so generated code is checked before it leads."""
        lab, before = self._lab, self._lab.base
        outcomes = lab.contest(plans)
        winner = lab.base
        if winner.prefix_key == before.prefix_key or not winner.generated:
            return outcomes, None
        if rejection := lab.gate.check([winner])[winner.key]:
            lab.base = before
            lab.rejected.add(winner.key)
            lab.mark(next(p for p in winner.plans[1::-1] if p.source == "llm"), "rejected")
        elif not _types(lab, winner).items() >= _types(lab, before).items():
            lab.base = before  # it stays a finalist, but the built-in features need those columns
        return outcomes, rejection


def _types(lab: Lab, path: PlanPath) -> dict[str, str]:
    """Of the table's text and date columns, as the path's preprocessing passes them on."""
    outcome = lab.evidence.outcomes.get(path.key)
    columns = outcome.outputs.get("preprocessing", {}) if isinstance(outcome, Scored) else {}
    return {
        name: facts["dtype"]
        for name, facts in columns.items()
        if lab.task.columns.get(name) in ("text", "identifier", "date")
        or (lab.task.columns.get(name) == "categorical" and facts["distinct"] > 15)
    }
