"""Repair, after arXiv 2601.10820: each try is shown the error and the earlier tries."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import replace

from spio.core.plan import MODULES, Module, Plan
from spio.llm.messages import Reply
from spio.llm.replies import parses
from spio.llm_agent import answers
from spio.llm_agent.sharing import quoted
from spio.search.advice.desk import Call, Desk
from spio.search.advice.draft import Draft, Try, chained
from spio.search.advice.examiner import Examiner
from spio.search.advice.review import review

Use = Callable[[list[Draft]], list[Draft]]  # measures sound drafts, and may find a fault after all

_WASTE_SHARE = 0.3  # of the budget; the rest stays with the plans that work
_CHANGE_LINES = 30


class Workshop:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._lab = desk, desk.lab
        self.examiner = Examiner(desk.lab)

    def plan(
        self, module: Module, written: answers.Written, parent: Plan | None, baseline: bool = False
    ) -> Plan | None:
        """What the LLM wrote, as a plan. None if a person rejects it."""
        plan = Plan(
            module,
            written.name,
            written.code,
            written.rationale or "The LLM gave no reason.",
            parent.id if parent else None,
            self._lab.round,
            baseline,
            "llm",
        )
        return self._reviewed(plan)

    def draft(
        self, above: Sequence[Plan], plans: Sequence[Plan], key: str, cut_off: bool = False
    ) -> Draft:
        return Draft(chained([*above, *plans]), len(above), key, cut_off=cut_off)

    def develop(self, drafts: Sequence[Draft], use: Use = list) -> list[Draft]:
        """The drafts that work, at once or after repair. Repairs are written while others race."""
        working: list[Draft] = []
        while drafts:
            drafts = self.examiner.examine(drafts)
            calls = [self._send(draft) for draft in drafts if draft.fault]
            sound = [draft for draft in drafts if not draft.fault]
            used = use(sound) if sound else []
            calls += [self._send(draft) for draft in used if draft.fault]
            working += [draft for draft in used if not draft.fault]
            repaired = (self._repaired(draft, call) for draft, call in calls)
            drafts = [draft for draft in repaired if draft]
        return working

    def _reviewed(self, plan: Plan) -> Plan | None:
        if not self._lab.settings.review or not parses(plan.code):  # then it never runs
            return plan
        return next(iter(review([plan], self._lab)), None)

    def _send(self, draft: Draft) -> tuple[Draft, Call | None]:
        lab, desk, suspect = self._lab, self._desk, draft.suspect
        assert draft.fault
        for plan in draft.plans[MODULES.index(suspect.module) :]:
            if plan.source == "llm" and lab.evidence.status[plan.id] == "proposed":
                lab.mark(plan, "failed")
        if self.examiner.wasted > _WASTE_SHARE * lab.budget.seconds:
            desk.stop(f"its failing plans had used {_WASTE_SHARE:.0%} of budget.seconds")
        if len(draft.tries) >= lab.settings.llm.repairs or not desk.open:
            return draft, None
        shown = _shown(draft)
        return draft, desk.send(
            "repair",
            f"{draft.key}-fix{len(draft.tries) + 1}",
            module=suspect.module,
            steps=desk.prompter.steps(shown, lab.evidence, suspect.module),
            fault={
                "found_in": draft.fault.module,
                "error": self._error(draft),
                "printed": desk.sharing.printed(draft.fault.printed),
            },
            tries=draft.tries,
            limit=lab.settings.llm.repairs,
        )

    def _repaired(self, draft: Draft, call: Call | None) -> Draft | None:
        suspect, reply = draft.suspect, self._desk.wait(call) if call else None
        if reply is None:
            self._desk.memory.append(
                f"{suspect.module} `{suspect.name}` was given up: {self._quote(draft)}"
            )
            self._lab.journal.warn(
                f"Not all of the LLM's {suspect.module} plans could be made to work. The run went "
                "on without those; the report shows their errors."
            )
            return None
        old, written = self._change(draft, reply)
        said = answers.diagnosis(reply.text) if written else "(nothing: the reply held no code)"
        new = self._reviewed(_rewritten(old, written.code, said)) if written else None
        self._lab.journal.append(
            "repair",
            plan=suspect.id,
            attempt=len(draft.tries) + 1,
            error=str(draft.fault),
            module=old.module,
            diagnosis=said,
            fixed=new.id if new else None,
        )
        self._desk.memory.append(
            f"{suspect.module} `{suspect.name}` failed with {self._quote(draft)}; "
            f"the fix went to {old.module}"
        )
        change = _difference(self._desk.sharing.code(old), written.code) if written else ""
        draft = replace(
            draft, tries=(*draft.tries, Try(self._error(draft), old.module, said, change))
        )
        if written is None:
            return draft
        return replace(draft.with_plan(new), cut_off=not written.whole) if new else None

    def _change(self, draft: Draft, reply: Reply) -> tuple[Plan, answers.Written | None]:
        """The plan that the reply blames, and its new text."""
        blamed = answers.blamed(reply.text)
        old = next((plan for plan in _shown(draft) if plan.module == blamed), draft.suspect)
        written = answers.written_plans(reply.text, old.module)
        return old, written[-1] if written else None  # a reply may quote the broken file first

    def _error(self, draft: Draft) -> str:
        assert draft.fault
        detail = self._desk.sharing.error(draft.fault.detail, draft.plans)
        return f"{draft.fault.advice}\n{detail}".strip()

    def _quote(self, draft: Draft) -> str:
        return quoted(self._error(draft)[:300])


def _shown(draft: Draft) -> tuple[Plan, ...]:
    last = max(at for at, plan in enumerate(draft.plans) if plan.source == "llm")
    return draft.plans[: last + 1]


def _rewritten(old: Plan, code: str, diagnosis: str) -> Plan:
    if old.source == "llm":
        return replace(old, code=code)
    why = f"Rewritten by the LLM for the sake of a later plan. {diagnosis}".strip()
    return Plan(old.module, f"{old.name}_mended", code, why, old.parent, old.round, source="llm")


def _difference(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    changed = [line for line in lines if not line.startswith("@@")]
    return "\n".join(changed[:_CHANGE_LINES]) or "# no change"
