"""Repair, after arXiv 2601.10820: each try is shown the error and the earlier tries."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from spio.core.evidence import Failed, Outcome
from spio.core.plan import MODULES, Module, Plan, module_of
from spio.llm.replies import parses
from spio.llm_agent import answers
from spio.llm_agent.conversation import Call, Conversation
from spio.llm_agent.quoting import quoted
from spio.modules.agent import Context, Review
from spio.validators.smoke_test import Fault, SmokeTest, fault_of

_CHANGE_LINES = 30
_CUT_OFF = "Your reply was cut off at its length limit, so write less. "


@dataclass(frozen=True)
class Try:
    """One repair, as later tries are shown it."""

    error: str
    module: Module
    diagnosis: str
    change: str


@dataclass(frozen=True)
class Draft:
    plan: Plan
    key: str  # its place in the run, which names its repairs' calls
    cut_off: bool = False  # whether the reply ended inside its code
    depth: int = 1  # so many plans at the end of its lineage have never worked
    tries: tuple[Try, ...] = ()
    proven: bool = False  # whether its parts have run already, so that it needs no smoke test

    @property
    def unproven(self) -> list[Plan]:
        return [plan for plan in self.plan.lineage[-self.depth :] if plan.source == "llm"]

    def suspect(self, fault: Fault) -> Plan:
        """The plan that a repair starts from: the LLM's last new one at or above the fault."""
        shown = MODULES.index(module_of(fault.step))
        above = [plan for plan in self.unproven if MODULES.index(plan.module) <= shown]
        return above[-1] if above else self.unproven[0]

    def with_plan(self, old: Plan, new: Plan) -> "Draft":
        lineage = self.plan.lineage
        below = lineage[lineage.index(old) + 1 :]
        return replace(self, plan=new.followed_by(*below), depth=max(self.depth, len(below) + 1))


class Repair:
    """Turns what the LLM wrote into plans that run. Repairs are written while sound plans race."""

    def __init__(
        self,
        llm: Conversation,
        smoke_test: SmokeTest,
        review: Review | None,
        withdraw: Callable[[Plan, Failed], None],
    ) -> None:
        """`withdraw` is told of each plan that never reaches a race, and why."""
        self._llm, self._smoke_test = llm, smoke_test
        self._review, self._withdraw = review, withdraw
        self._waiting: list[tuple[Draft, Fault, Call | None]] = []
        self._wasted = 0.0  # seconds of the budget that went on plans that failed
        self._since = 0.0

    def plan(
        self,
        context: Context,
        module: Module,
        written: answers.Written,
        parent: Plan | None,
        baseline: bool = False,
    ) -> Plan | None:
        """What the LLM wrote, as a plan. None if a person rejects it."""
        why = written.rationale or "The LLM gave no reason."
        plan = Plan(module, written.name, written.code, why, parent, context.round, baseline, "llm")
        return self._reviewed(plan)

    def sound(
        self, context: Context, drafts: Sequence[Draft] = (), stack: bool = False
    ) -> list[Draft]:
        """The next drafts that pass the smoke test, of these or of those that are being mended.

        With `stack`, a mended feature plan goes on top of whatever has won meanwhile.
        """
        while not (passed := self._tested(context, drafts)) and self._waiting:
            waiting, self._waiting = self._waiting, []
            drafts = list(filter(None, (self._mended(context, *each, stack) for each in waiting)))
        self._since = self._llm.budget.spent
        return passed

    def measured(
        self, context: Context, drafts: Sequence[Draft], outcomes: Sequence[Outcome]
    ) -> None:
        """Send to repair those of the sound drafts that failed after all."""
        faults = [
            fault_of(o.cause, o.step, o.reason, o.printed)
            if isinstance(o, Failed) and not o.blameless
            else None
            for o in outcomes
        ]
        self._send_all(context, drafts, faults)

    def send(self, context: Context, draft: Draft, fault: Fault) -> None:
        llm, suspect, call = self._llm, draft.suspect(fault), None
        if len(draft.tries) < llm.settings.llm.repairs and llm.open(context):
            call = llm.send(
                context,
                "repair",
                f"{draft.key}-fix{len(draft.tries) + 1}",
                module=suspect.module,
                steps=llm.prompter.steps(_shown(context, draft), context.evidence, suspect),
                fault={
                    "found_in": module_of(fault.step),
                    "error": self._error(draft, fault),
                    "printed": llm.sharing.printed(fault.printed),
                },
                tries=draft.tries,
                limit=llm.settings.llm.repairs,
            )
        self._waiting.append((draft, fault, call))

    def _tested(self, context: Context, drafts: Sequence[Draft]) -> list[Draft]:
        llm, self._since = self._llm, self._llm.budget.spent
        paths = [context.evidence.path_for(draft.plan) for draft in drafts]
        cases = [
            (
                path,
                [
                    s
                    for s, plan in path.steps.items()
                    if plan in draft.unproven and not draft.proven
                ],
            )
            for draft, path in zip(drafts, paths, strict=True)
        ]
        seconds = min(context.time.smoke_test, llm.left(context))
        faults = self._smoke_test.run(cases, seconds) if cases and seconds > 0 else []
        if llm.left(context) <= 0:  # so a time-out is no fault of the plan
            for draft, path in zip(drafts, paths, strict=True):
                self._withdraw(draft.plan, Failed(path, "model_selection", "No time.", "budget"))
            return []
        for draft, path, fault in zip(drafts, paths, faults, strict=True):
            if fault:
                self._withdraw(draft.plan, Failed(path, fault.step, str(fault), fault.cause))
        self._send_all(context, drafts, faults)
        return [draft for draft, fault in zip(drafts, faults, strict=True) if not fault]

    def _send_all(
        self, context: Context, drafts: Sequence[Draft], faults: Sequence[Fault | None]
    ) -> None:
        broken = [(draft, fault) for draft, fault in zip(drafts, faults, strict=True) if fault]
        if broken:
            hung = any(fault.cause == "timeout" for _, fault in broken)
            seconds = self._llm.budget.spent - self._since
            self._wasted += seconds * (1 if hung else len(broken) / len(drafts))
        if self._wasted > context.time.failures:
            self._llm.stop(f"its failing plans had used {self._wasted:.0f} s of budget.seconds")
        for draft, fault in broken:
            self.send(context, draft, fault)

    def _mended(
        self, context: Context, draft: Draft, fault: Fault, call: Call | None, stack: bool
    ) -> Draft | None:
        llm, suspect, error = self._llm, draft.suspect(fault), self._error(draft, fault)
        told = f"{suspect.module} `{suspect.name}` failed with {quoted(error[:300])}"
        if (reply := llm.wait(call) if call else None) is None:
            llm.memory.append(f"{told}, and was given up")
            llm.journal.warn(
                f"Not all of the LLM's {suspect.module} plans could be made to work. The run went "
                "on without those; the report shows their errors."
            )
            return None
        blamed = answers.blamed(reply.text)
        named = [plan for plan in _shown(context, draft) if plan.module == blamed]
        named.sort(key=lambda plan: (plan == suspect, plan.source == "llm", not plan.baseline))
        old = named[-1] if named else suspect
        # A reply may quote the broken file first.
        written = next(reversed(answers.written_plans(reply.text, old.module)), None)
        said = answers.diagnosis(reply.text) if written else "(nothing: the reply held no code)"
        new = _rewritten(old, written.code, said) if written else None
        if new and stack and old == draft.plan and old.module == "feature_engineering":
            new = context.stacked(new)
        new = self._reviewed(new) if new else None
        llm.journal.append(
            "repair",
            plan=suspect.id,
            attempt=len(draft.tries) + 1,
            error=str(fault),
            module=old.module,
            diagnosis=said,
            fixed=new.id if new else None,
        )
        llm.memory.append(f"{told}; the fix went to {old.module}")
        change = _difference(llm.sharing.code(old), written.code) if written else ""
        draft = replace(draft, tries=(*draft.tries, Try(error, old.module, said, change)))
        if written is None:
            self.send(context, draft, fault)
        elif new:
            return replace(draft.with_plan(old, new), cut_off=not written.whole, proven=False)
        return None

    def _reviewed(self, plan: Plan) -> Plan | None:
        """Code that does not parse never runs, so nobody need read it."""
        return self._review(plan) if self._review and parses(plan.code) else plan

    def _error(self, draft: Draft, fault: Fault) -> str:
        detail = self._llm.sharing.error(fault.detail, draft.plan.lineage)
        return f"{_CUT_OFF * draft.cut_off}{fault.advice}\n{detail}".strip()


def _shown(context: Context, draft: Draft) -> list[Plan]:
    """The draft's plans as they run, down to the last that the LLM wrote."""
    steps = context.evidence.path_for(draft.plan).steps.values()
    plans = [plan for plan in steps if plan in draft.plan.lineage]
    return plans[: max(at for at, plan in enumerate(plans) if plan.source == "llm") + 1]


def _rewritten(old: Plan, code: str, diagnosis: str) -> Plan:
    if old.source == "llm":
        return replace(old, code=code)
    why = f"Rewritten by the LLM for the sake of a later plan. {diagnosis}".strip()
    name = f"{old.name}_mended"
    return replace(old, name=name, code=code, rationale=why, baseline=False, source="llm")


def _difference(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    changed = [line for line in lines if not line.startswith("@@")]
    return "\n".join(changed[:_CHANGE_LINES]) or "# no change"
