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
from spio.llm_agent.prompter import Prompt
from spio.llm_agent.repair import Draft, Repair
from spio.modules.agent import Agent, Context
from spio.validators.smoke_test import Fault

_USELESS = {
    "complete": "held no plan that could be run",
    "cut_off": "reached its length limit before any plan (see llm.max_tokens)",
    "refused": "was a refusal",
}


class LLMAgent(Agent):
    template = "plan"

    def __init__(self, module: Module, llm: Conversation, repair: Repair, planner: Planner) -> None:
        self._module, self._llm, self._repair, self._planner = module, llm, repair, planner
        self._turns = 0  # in which the LLM was asked
        self._call: Call | None = None
        self._asked: dict[str, Any] = {}  # the values of the last prompt
        self._racing: list[Draft] = []
        self._mended: set[str] = set()  # code that the gate has sent to repair

    def awaited(self, context: Context) -> bool:
        return self._llm.answering and (
            self._call is not None or (not self._turns and self._due(context))
        )

    def prepare(self, context: Context) -> None:
        """Ask for plans, and return at once: other agents' plans train while the LLM writes."""
        if self._call is None and self._due(context) and self._llm.open(context):
            self._asked = self._values(context)
            self._turns += 1
            self._call = self._llm.send(
                context, self.template, self._key, again=None, **self._asked
            )

    def prompt(self, context: Context) -> Prompt:
        """What it would ask now."""
        return self._llm.prompter.prompt(
            self.template, context, again=None, **self._values(context)
        )

    def propose(self, context: Context) -> list[Plan]:
        call, self._call = self._call, None
        llm, key = self._llm, self._key
        if call is None or (reply := llm.wait(call)) is None:
            return []
        drafts = self._drafts(context, reply, key)
        if isinstance(drafts, str) and reply.ending == "complete":
            again = llm.ask(context, self.template, f"{key}-retry", again=drafts, **self._asked)
            if (reply := again) is None:
                return []
            drafts = self._drafts(context, reply, key)
        if isinstance(drafts, str):
            llm.useless(f"The LLM's reply for {self._module} {_USELESS[reply.ending]}.")
            return []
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

    @property
    def _timed(self) -> bool:
        return self._llm.settings.search.rounds is None

    def _due(self, context: Context) -> bool:
        settings = self._llm.settings
        usual = self._turns < settings.llm.rounds and self._wanted(context)
        more = settings.modules.candidates and (usual or self._planner.instruction)
        return (not self._turns and usual) or bool(more)

    def _wanted(self, context: Context) -> bool:
        """Against the clock, a turn must be likely to earn the seconds that its plans take."""
        evidence = context.evidence
        if not self._timed:
            return True
        if self._module == "tuning":  # studies tune the built-in models
            return evidence.leader["model_selection"].source == "llm"
        return not self._turns or evidence.leader[self._module].source == "llm"

    def _values(self, context: Context) -> dict[str, Any]:
        prompter, evidence, above = self._llm.prompter, context.evidence, self._above(context)
        return {
            "module": self._module,
            "steps": prompter.steps(above, evidence),
            "standing": prompter.standing(evidence.leader, evidence),
            "history": prompter.history(evidence),
            "previous": self._previous(context),
            "instruction": self._planner.take_instruction(),
            "count": max(1, self._llm.settings.modules.candidates),
            "turns_left": max(0, self._llm.settings.llm.rounds - self._turns - 1),
            "about": {"above": [plan.id for plan in above]},
        }

    def _drafts(self, context: Context, reply: Reply, key: str) -> list[Draft] | str:
        """Or, if the reply is of no use, what the LLM may be told of that."""
        count = self._llm.settings.modules.candidates
        # The first turn may have one plan more, which is the LLM's baseline.
        found = answers.written_plans(reply.text, self._module)[: count + (self._turns == 1)]
        if not found:
            return [] if answers.declines(reply.text) else ""
        drafts, parent = [], self._parent(context, reply, self._asked["about"]["above"])
        for at, written in enumerate(found):
            baseline = len(found) > count and at == 0
            if plan := self._repair.plan(context, self._module, written, parent, baseline):
                drafts.append(Draft(plan, f"{key}-plan{at + 1}", not written.whole))
        return drafts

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
