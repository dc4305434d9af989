"""The LLM as one module's agent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spio.core.evidence import Failed, Outcome
from spio.core.plan import Module, Plan
from spio.llm.messages import Reply
from spio.llm_agent import answers
from spio.llm_agent.conversation import Call, Conversation
from spio.llm_agent.planner import Planner
from spio.llm_agent.repair import Draft, Repair
from spio.modules.agent import Agent, Context
from spio.validators.smoke_test import Fault

_USELESS = {
    "complete": "held no plan",
    "cut_off": "reached its length limit before any plan (see llm.max_tokens)",
    "refused": "was a refusal",
}


class LLMAgent(Agent):
    def __init__(self, module: Module, llm: Conversation, repair: Repair, planner: Planner) -> None:
        self._module, self._llm, self._repair, self._planner = module, llm, repair, planner
        self._turns = 0  # in which the LLM was asked
        self._asked: tuple[Call, dict[str, Any]] | None = None  # with the prompt's values
        self._racing: list[Draft] = []
        self._mended: set[str] = set()  # code that the gate has sent to repair

    def prepare(self, context: Context) -> None:
        """Ask for plans, and return at once: other agents' plans train while the LLM writes."""
        llm, evidence, count = self._llm, context.evidence, self._llm.settings.modules.candidates
        due = self._turns < llm.settings.llm.rounds or self._planner.instruction
        if self._asked or not (due and (count or not self._turns) and llm.open(context)):
            return
        self._turns += 1
        above = self._above(context)
        values: dict[str, Any] = {
            "module": self._module,
            "steps": llm.prompter.steps(above, evidence),
            "standing": llm.prompter.standing(evidence.leader, evidence),
            "history": llm.prompter.history(evidence),
            "previous": self._previous(context),
            "instruction": self._planner.take_instruction(),
            "competing": True,
            "baseline": self._turns == 1,
            "count": count,
            "about": {"above": [plan.id for plan in above]},
        }
        self._asked = llm.send(context, "plan", self._key, again=False, **values), values

    def propose(self, context: Context) -> list[Plan]:
        if self._asked is None:
            return []
        (call, values), self._asked = self._asked, None
        llm, module = self._llm, self._module
        reply = llm.wait(call)
        if reply and not answers.written_plans(reply.text, module) and reply.ending == "complete":
            reply = llm.ask(context, "plan", f"{self._key}-retry", again=True, **values)
        if reply is None:
            return []
        found = answers.written_plans(reply.text, module)[: values["baseline"] + values["count"]]
        if not found:
            why = _USELESS[reply.ending]
            llm.journal.warn(f"The LLM's reply for {module} {why}. The run went on without it.")
        drafts, parent = [], self._parent(context, reply, values["about"]["above"])
        for at, written in enumerate(found):
            baseline = values["baseline"] and at == 0
            if plan := self._repair.plan(context, module, written, parent, baseline):
                drafts.append(Draft(plan, f"{self._key}-plan{at + 1}", not written.whole))
        return self._race(self._repair.sound(context, drafts, stack=True))

    def revise(self, context: Context, outcomes: Sequence[Outcome]) -> list[Plan]:
        raced = {draft.plan.code: draft for draft in self._racing}
        if self._racing:
            self._repair.measured(context, self._racing, outcomes)
        else:
            self._send_rejected(context, outcomes)
        if again := context.runners_up(draft.plan for draft in self._racing):
            return self._race([replace(raced[plan.code], plan=plan, depth=1) for plan in again])
        return self._race(self._repair.sound(context, stack=True))

    @property
    def _key(self) -> str:
        return f"{self._module}-{self._turns}"  # not the round, which depends on the clock

    def _race(self, drafts: list[Draft]) -> list[Plan]:
        self._racing = drafts
        return [draft.plan for draft in drafts]

    def _above(self, context: Context) -> list[Plan]:
        """The plans that will run before the new ones."""
        base, evidence = context.base, context.evidence
        if self._module == "tuning":  # the built-in agent tunes only built-in models
            written = (
                path for path in evidence.finished if path["model_selection"].source == "llm"
            )
            return list(next(written, evidence.leader).steps.values())[:-1]
        if self._module == "feature_engineering":
            return [plan for plan in base.prefix if not plan.selects]
        return list(base.prefix) if self._module == "model_selection" else []

    def _parent(self, context: Context, reply: Reply, asked: list[str]) -> Plan | None:
        if self._module == "feature_engineering":
            return context.base["feature_engineering"]  # what has won since it was asked, too
        # A recorded reply was written for the plans that led then, which may not be today's.
        known, recorded = context.evidence.plans, reply.about.get("above", asked)
        ids = recorded if recorded and set(recorded) <= known.keys() else asked
        return max((known[each] for each in ids), key=lambda plan: len(plan.lineage), default=None)

    def _previous(self, context: Context) -> str | None:
        """The code of its best plan so far. Feature plans need none: those that won are above."""
        evidence = context.evidence
        plans = [p for p in evidence.plans_of(self._module) if p.source == "llm"]
        gains = {plan.code: evidence.gains[plan.id] for plan in plans if plan.id in evidence.gains}
        if self._module == "feature_engineering" or not gains:
            return None
        winners = [code for code, gain in gains.items() if gain > 0]  # each beat those before it
        return winners[-1] if winners else max(gains, key=gains.__getitem__)

    def _send_rejected(self, context: Context, outcomes: Sequence[Outcome]) -> None:
        for failed in (o for o in outcomes if isinstance(o, Failed) and not o.blameless):
            plan = failed.path[failed.step]
            if plan.source == "llm" and plan.code not in self._mended and self._llm.open(context):
                self._mended.add(plan.code)
                fault = Fault(failed.step, detail=failed.reason)
                self._repair.send(context, Draft(plan, f"gate-{plan.id}"), fault)
