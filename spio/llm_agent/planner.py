"""`search.planner=guided`: the LLM chooses which module acts next, along the allowed edges."""

from collections.abc import Sequence

from spio.core.plan import Module
from spio.llm_agent import answers
from spio.llm_agent.conversation import Conversation
from spio.modules.agent import Context


class Planner:
    def __init__(self, llm: Conversation) -> None:
        self._llm = llm
        self.instruction = ""  # for the module that was chosen last

    def take_instruction(self) -> str:
        instruction, self.instruction = self.instruction, ""
        return instruction

    def choose(
        self, context: Context, taken: Sequence[Module], allowed: Sequence[Module | None]
    ) -> Module | None:
        """None ends the round. With no usable answer, the step forward."""
        llm, evidence = self._llm, context.evidence
        steps = {step or "end": step for step in allowed}
        self.instruction = ""
        reply = llm.ask(
            context,
            "next",
            f"round{context.round}-step{len(taken) + 1}",
            taken=taken,
            allowed=list(steps),
            seconds=round(llm.left(context)),
            memory=llm.memory,
            history=llm.prompter.history(evidence),
            standing=llm.prompter.standing(evidence.leader, evidence),
        )
        if reply is None:
            return allowed[0]
        name, reason, instruction = answers.next_step(reply.text)
        if name not in steps:
            llm.journal.warn("The LLM chose no allowed next step, so the usual one was taken.")
            return allowed[0]
        llm.journal.append("step", round=context.round, next=name, reason=reason)
        self.instruction = instruction if steps[name] else ""
        return steps[name]
