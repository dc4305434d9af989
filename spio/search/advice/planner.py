"""`search.planner=guided`: the LLM chooses which module acts next, along the allowed edges."""

from collections.abc import Sequence

from spio.core.plan import Module
from spio.llm_agent import answers
from spio.search.advice.desk import Desk
from spio.search.advice.topology import Step


class Planner:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.instruction = ""  # for the module that was chosen last

    def choose(self, taken: Sequence[Module], allowed: Sequence[Step]) -> Step:
        """With no usable answer, the step forward."""
        desk, lab = self._desk, self._desk.lab
        steps = {step or "end": step for step in allowed}
        self.instruction = ""
        reply = desk.ask(
            "next",
            f"round{lab.round}-step{len(taken) + 1}",
            taken=taken,
            allowed=list(steps),
            seconds=round(lab.left),
            memory=desk.memory,
            history=desk.prompter.history(lab.evidence),
            standing=desk.prompter.standing(lab.leader, lab.evidence),
        )
        if reply is None:
            return allowed[0]
        name, reason, instruction = answers.next_step(reply.text)
        if name not in steps:
            lab.journal.warn("The LLM chose no allowed next step, so the usual one was taken.")
            return allowed[0]
        lab.journal.append("step", round=lab.round, next=name, reason=reason)
        self.instruction = instruction
        return steps[name]
