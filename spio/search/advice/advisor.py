"""The LLM's part in a search. The loop owns the order of work, and calls on this."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.llm.messages import Reply
from spio.llm_agent import answers
from spio.runtime.errors import InputError
from spio.search.advice import topology
from spio.search.advice.desk import Call, Desk
from spio.search.advice.draft import Draft, Fault
from spio.search.advice.entry import Entry
from spio.search.advice.examiner import fault_of
from spio.search.advice.paper import Paper
from spio.search.advice.planner import Planner
from spio.search.advice.ranking import Ranker
from spio.search.advice.workshop import Workshop
from spio.search.gate import Rejection
from spio.search.lab import Lab
from spio.workers import confine


@dataclass(frozen=True)
class _Asked:
    key: str
    call: Call
    above: tuple[Plan, ...]  # the plans that the new ones will follow
    values: dict[str, Any]  # of the prompt


class Advisor:
    def __init__(self, lab: Lab, folder: Path) -> None:
        """Raises InputError if the LLM cannot be used, or its code cannot be confined."""
        self._lab = lab
        confinement = _confinement(lab, folder)
        self._desk = Desk(lab, folder)
        lab.journal.append("confinement", description=confinement)
        self._workshop, self._entry = Workshop(self._desk), Entry(lab)
        self._planner, self._ranker = Planner(self._desk), Ranker(self._desk)
        self._modules = [name for name in MODULES if getattr(lab.settings.modules, name).enabled]
        self._asked: dict[Module, _Asked] = {}
        self._visits: Counter[Module] = Counter()  # in which the LLM was asked
        self._best: dict[Module, Plan] = {}  # the LLM's own
        self._mended: set[str] = set()  # code that the gate has sent to repair
        if lab.left <= 0:
            self._desk.stop("budget.seconds had run out before its first call")
        if lab.settings.preset != "paper" and "preprocessing" in self._modules:
            self.begin("preprocessing")  # it needs no evidence, and a wrong key shows at once

    def order(self, round: int) -> Iterator[Module]:
        settings, self._planner.instruction = self._lab.settings, ""
        if settings.search.planner == "guided" and round <= settings.llm.rounds:
            return topology.walk(self._modules, self._planner.choose)
        return topology.order(settings.search.planner, settings.seed, round, self._modules)

    def begin(self, module: Module) -> None:
        """Ask for plans, and return at once: the built-in plans train while the LLM writes."""
        settings, first = self._lab.settings, not self._visits[module]
        due = self._visits[module] < settings.llm.rounds or self._planner.instruction
        if (
            due
            and (first or settings.modules.candidates)
            and module not in self._asked
            and self._desk.open
        ):
            self._asked[module] = self._ask(module, first)
        if module == "feature_engineering":
            self._entry.set_aside()

    def finish(self, module: Module) -> None:
        """Wait for the plans, mend those that fail, and race them."""
        if module == "feature_engineering":
            self._entry.take_back()
        if (asked := self._asked.pop(module, None)) is None:
            return
        working = self._workshop.develop(self._drafts(module, asked), self._entry.race)
        if module == "feature_engineering":
            self._entry.join(working)
        gains = self._lab.evidence.gains
        if plans := [d.plan for d in working if d.plan.module == module and d.plan.id in gains]:
            best = max(plans, key=lambda plan: gains[plan.id])
            if module not in self._best or gains[best.id] > 0:
                self._best[module] = best

    def rank(self, paths: Sequence[PlanPath]) -> list[PlanPath]:
        """The paths, with those that are within noise of the first in the LLM's order."""
        return self._ranker.rank(paths)

    def paper(self) -> list[PlanPath]:
        """The LLM's top paths in its own order, measured. Empty if none of them works."""
        limits = self._lab.limits
        vital, limits.vital = limits.vital, False  # generated code never runs without a deadline
        try:
            return Paper(self._desk, self._workshop, self._modules).run()
        finally:
            limits.vital = vital

    def rejected(self, path: PlanPath, rejection: Rejection) -> list[PlanPath]:
        """Send a finding of the gate to repair. Returns the mended path, if there is one."""
        written = [plan for plan in path.plans[:3] if plan.source == "llm"]
        if not (written and rejection.checked and self._desk.open):
            return []
        plan = next((plan for plan in written if plan.module == rejection.module), written[-1])
        if plan.code in self._mended:
            return []
        self._mended.add(plan.code)
        fault = Fault(rejection.module, detail=rejection.reason)
        start, key = MODULES.index(plan.module), f"gate-{plan.id}"
        draft = Draft(path.plans, start, key, fault, params=path.params)
        mended = self._workshop.develop([draft], self._complete)
        paths = [self._workshop.examiner.path(draft) for draft in mended]
        return [path for path in self._lab.finished() if path.key in {new.key for new in paths}]

    def close(self) -> None:
        self._desk.close()

    def _ask(self, module: Module, first: bool) -> _Asked:
        lab, prompter = self._lab, self._desk.prompter
        self._visits[module] += 1
        key = f"{module}-{self._visits[module]}"  # not the round, which depends on the clock
        best = under = lab.leader
        if module == "tuning":  # the built-in agent tunes only built-in models
            under = next((p for p in lab.finished() if p["model_selection"].source == "llm"), best)
        above = (under if module == "tuning" else lab.base).plans[: MODULES.index(module)]
        instruction, self._planner.instruction = self._planner.instruction, ""
        values: dict[str, Any] = {
            "module": module,
            "steps": prompter.steps(above, lab.evidence),
            "standing": prompter.standing(best, lab.evidence),
            "history": prompter.history(lab.evidence),
            "previous": self._best[module].code if module in self._best else None,
            "instruction": instruction,
            "competing": True,
            "baseline": first,
            "count": lab.settings.modules.candidates,
            "about": {"above": [plan.id for plan in above]},
        }
        return _Asked(key, self._desk.send("plan", key, again=False, **values), above, values)

    def _drafts(self, module: Module, asked: _Asked) -> list[Draft]:
        lab, desk, values = self._lab, self._desk, asked.values
        reply = desk.wait(asked.call)
        if reply and not answers.written_plans(reply.text, module) and reply.ending == "complete":
            reply = desk.ask("plan", f"{asked.key}-retry", again=True, **values)
        if reply is None:
            return []
        found = answers.written_plans(reply.text, module)[: values["baseline"] + values["count"]]
        if not found:
            lab.journal.warn(_useless(module, reply))
        # A recorded reply was written for the plans that led then, which may not be today's.
        known = [lab.evidence.plans.get(name) for name in reply.about.get("above", [None])]
        above = [plan for plan in known if plan] if all(known) else asked.above
        # New preprocessing has to beat the old under the best features.
        features = lab.base["feature_engineering"]
        below = [features] if module == "preprocessing" and not features.baseline else []
        drafts = []
        for at, written in enumerate(found):
            baseline = values["baseline"] and at == 0
            if plan := self._workshop.plan(module, written, above[-1] if above else None, baseline):
                key = f"{asked.key}-plan{at + 1}"
                drafts.append(self._workshop.draft(above, [plan, *below], key, not written.whole))
        return drafts

    def _complete(self, drafts: list[Draft]) -> list[Draft]:
        outcomes = self._lab.complete([self._workshop.examiner.path(draft) for draft in drafts])
        return [replace(d, fault=fault_of(o)) for d, o in zip(drafts, outcomes, strict=True)]


def _useless(module: Module, reply: Reply) -> str:
    why = {
        "complete": "held no plan",
        "cut_off": "reached its length limit before any plan (see llm.max_tokens)",
        "refused": "was a refusal",
    }
    return f"The LLM's reply for {module} {why[reply.ending]}. The run went on without it."


def _confinement(lab: Lab, folder: Path) -> str:
    if (description := confine.available()) is None:
        if not lab.settings.llm.unconfined:
            raise InputError(
                f"An LLM's code cannot be confined here: {confine.obstacle()}. It would run with "
                "your rights, files and network. To allow that, add llm.unconfined=true."
            )
        lab.journal.warn(f"The LLM's code ran unconfined: {confine.obstacle()}.")
        return confine.UNCONFINED
    for file in (lab.settings.data.path, str(folder)):
        if file and confine.readable(Path(file).expanduser()):
            lab.journal.warn(f"{file} lies among the libraries, where the LLM's code can read it.")
    return description
