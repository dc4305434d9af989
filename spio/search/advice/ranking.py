"""The optimization agent: where measurement cannot tell paths apart, the LLM's judgement does."""

from collections.abc import Sequence

from spio.core.plan import PlanPath
from spio.llm_agent import answers
from spio.search.advice.desk import Desk
from spio.search.optimizer import ranked, within_noise

_FINALISTS = 6


class Ranker:
    """Asks once. If the gate then removes paths, the others keep the order that they were given."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._order: list[str] | None = None  # path keys

    def rank(self, paths: Sequence[PlanPath]) -> list[PlanPath]:
        if len(paths) < 2:
            return list(paths)
        lab = self._desk.lab
        finalists = within_noise(lab, paths, ranked(lab)[1])[:_FINALISTS]
        if self._order is None and len(finalists) > 1:
            self._order = self._ask(finalists)
        by_key = {path.key: path for path in finalists}
        first = {key: by_key[key] for key in self._order or () if key in by_key}
        return [*first.values(), *(path for path in paths if path.key not in first)]

    def _ask(self, finalists: Sequence[PlanPath]) -> list[str]:
        desk, lab = self._desk, self._desk.lab
        if not desk.answering:
            return []
        about = {"paths": [[path.key, path.label] for path in finalists]}
        described = [desk.prompter.described(path, lab.evidence) for path in finalists]
        reply = desk.wait(desk.send("rank", "ranking", about, paths=described))
        if reply is None:
            return []
        listed = reply.about.get("paths", about["paths"])  # a recorded reply may mean other paths
        order = [
            {"path": listed[at][0], "label": listed[at][1], "reason": reason}
            for at, reason in answers.ranking(reply.text, len(listed))
        ]
        if order:
            lab.journal.append("ranking", order=order)
        else:
            lab.journal.warn("The LLM's ranking could not be read, so the measured order stands.")
        return [entry["path"] for entry in order]
