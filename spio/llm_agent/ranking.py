"""The optimization agent: where measurement cannot tell paths apart, the LLM's judgement does."""

from collections.abc import Sequence

from spio.core.plan import PlanPath
from spio.llm_agent import answers
from spio.llm_agent.conversation import Conversation
from spio.modules.agent import Context

_FINALISTS = 6  # keeps the prompt short


def rank(llm: Conversation, context: Context, paths: Sequence[PlanPath]) -> list[PlanPath]:
    """The paths, which are within noise of each other, with the first few in the LLM's order."""
    finalists, order = paths[:_FINALISTS], []
    optimizer = llm.settings.optimizer
    measured = optimizer.name == "e" and optimizer.k == "auto"  # then the order changes nothing
    if len(finalists) > 1 and llm.answering and not measured:
        about = {"paths": [[path.key, path.label] for path in finalists]}
        described = [llm.prompter.described(path, context.evidence) for path in finalists]
        if reply := llm.wait(llm.send(context, "rank", "ranking", about=about, paths=described)):
            listed = reply.about.get("paths", about["paths"])  # a recorded one may mean others
            order = [
                {"path": listed[at][0], "label": listed[at][1], "reason": reason}
                for at, reason in answers.ranking(reply.text, len(listed))
            ]
            if order:
                llm.journal.append("ranking", order=order)
            else:
                llm.journal.warn(
                    "The LLM's ranking could not be read, so the measured order stands."
                )
    places = {entry["path"]: at for at, entry in enumerate(order)}
    return sorted(paths, key=lambda path: places.get(path.key, len(places)))
