"""`preset=paper`: SPIO as published. The LLM writes everything, and ranks paths that nobody ran."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spio.core.evidence import Scored
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.tuning_plan import read_tuning
from spio.llm.messages import Reply
from spio.llm_agent import answers
from spio.llm_agent.answers import Written
from spio.search.advice.desk import Desk
from spio.search.advice.draft import Draft
from spio.search.advice.examiner import fault_of
from spio.search.advice.workshop import Workshop

Pool = dict[Module, list[Written]]  # each module's baseline, then its alternatives
Choice = tuple[dict[Module, Written], str]  # the alternatives that a path takes, and why


class Paper:
    def __init__(self, desk: Desk, workshop: Workshop, modules: Sequence[Module]) -> None:
        self._desk, self._lab, self._workshop = desk, desk.lab, workshop
        self._modules = modules
        self._measured: dict[str, PlanPath] = {}  # by the key of its draft

    def run(self) -> list[PlanPath]:
        baselines = self._baselines()
        if not any(plan.source == "llm" for plan in baselines):
            return []
        pool = self._pool(baselines)
        choices = self._compose(baselines, pool)
        drafts = self._implement(baselines, choices)
        self._workshop.develop([draft for draft in drafts if draft], self._measure)
        paths = [self._measured.get(draft.key) if draft else None for draft in drafts]
        order = [
            {"path": path and path.key, "label": _label(baselines, chosen), "reason": reason}
            for path, (chosen, reason) in zip(paths, choices, strict=True)
        ]
        if order:
            self._lab.journal.append("ranking", order=order)
        if not any(paths):
            if self._lab.settings.modules.candidates:
                self._lab.journal.warn(
                    "No ranked path of the LLM's ran, so its baselines are used."
                )
            self._measure([Draft(baselines, 0, "baselines")])
            paths = [self._measured.get("baselines")]
        return list({path.key: path for path in paths if path}.values())

    def _baselines(self) -> tuple[Plan, ...]:
        """Step 1: each module's code is written for the one before it, and run."""
        lab, plans = self._lab, tuple[Plan, ...]()
        for module in MODULES:
            if module in self._modules and (draft := self._baseline(module, plans)):
                plans = draft.plans
                for plan in plans:
                    lab.mark(plan, "kept")
                continue
            if module in self._modules:
                lab.journal.warn(f"The LLM gave no working {module} baseline; ours stands in.")
            plans += (lab.agents[module].baseline(lab.context(), plans[-1].id if plans else None),)
            lab.add(plans[-1])
        return plans

    def _baseline(self, module: Module, above: Sequence[Plan]) -> Draft | None:
        desk, key = self._desk, f"baseline-{module}"
        values: dict[str, Any] = {
            "module": module,
            "steps": desk.prompter.steps(above, self._lab.evidence),
            "baseline": True,
            "count": 0,
            **dict.fromkeys(("standing", "previous", "competing", "instruction")),
        }
        reply = desk.ask("plan", key, again=False, **values)
        if reply and not answers.written_plans(reply.text, module):
            reply = desk.ask("plan", f"{key}-again", again=True, **values)
        for written in answers.written_plans(reply.text, module)[:1] if reply else ():
            if plan := self._workshop.plan(module, written, above[-1] if above else None, True):
                draft = self._workshop.draft(above, [plan], key, not written.whole)
                return next(iter(self._workshop.develop([draft])), None)
        return None

    def _pool(self, baselines: Sequence[Plan]) -> Pool:
        """Step 2: each planner sees its baseline, that one's output, and all earlier plans."""
        desk, count = self._desk, self._lab.settings.modules.candidates
        pool: Pool = {}
        for at, plan in enumerate(baselines):
            if plan.module not in self._modules:
                continue
            values: dict[str, Any] = {"module": plan.module, "pool": pool, "count": count}
            steps = desk.prompter.steps(baselines[: at + 1], self._lab.evidence)
            key = f"plans-{plan.module}"
            reply = desk.ask("strategies", key, steps=steps, **values) if count else None
            found = answers.strategies(reply.text)[:count] if reply else []
            plans = [Written("baseline", desk.sharing.rationale(plan), plan.code)]
            for written in found:
                taken = any(written.name == other.name for other in plans)
                plans.append(replace(written, name=f"option_{len(plans)}") if taken else written)
            pool[plan.module] = plans
        return pool

    def _compose(self, baselines: tuple[Plan, ...], pool: Pool) -> list[Choice]:
        """Step 3: the optimizer composes whole paths from the pool, and ranks them."""
        desk, lab, optimizer = self._desk, self._lab, self._lab.settings.optimizer
        count = optimizer.rank if optimizer.name == "s" else optimizer.k
        count = count if isinstance(count, int) else 2
        if all(len(plans) == 1 for plans in pool.values()):
            return []
        standing = desk.prompter.standing(lab.path_for(baselines[-1]), lab.evidence)
        reply = desk.ask("compose", "ranking", pool=pool, count=count, standing=standing)
        choices: list[Choice] = []
        for names, reason in answers.compositions(reply.text) if reply else ():
            chosen = {
                module: plan
                for module, plans in pool.items()
                for plan in plans[1:]
                if plan.name == names.get(module)
            }
            if all(chosen != other for other, _ in choices):
                choices.append((chosen, reason))
        return choices[:count]

    def _implement(self, baselines: tuple[Plan, ...], choices: list[Choice]) -> list[Draft | None]:
        """Step 4: code for each of the top paths, all asked for at once."""
        desk = self._desk
        steps = desk.prompter.steps(baselines, self._lab.evidence)
        calls = {
            at: desk.send("implement", f"path{at + 1}", steps=steps, chosen=chosen)
            for at, (chosen, _) in enumerate(choices)
            if chosen and desk.open
        }
        drafts: list[Draft | None] = []
        for at, (chosen, _) in enumerate(choices):
            key, reply = f"path{at + 1}", desk.wait(calls[at]) if at in calls else None
            if not chosen:
                drafts.append(Draft(baselines, 0, key))
            else:
                drafts.append(self._draft(baselines, chosen, reply, key) if reply else None)
        return drafts

    def _draft(
        self, baselines: tuple[Plan, ...], chosen: dict[Module, Written], reply: Reply, key: str
    ) -> Draft | None:
        files = {m: f for m, f in answers.written_path(reply.text).items() if m in self._modules}
        if missing := [module for module in chosen if module not in files]:
            self._lab.journal.warn(
                f"The LLM wrote no {' or '.join(missing)} code for its {key}, which keeps the "
                "baseline there."
            )
        if not files:
            return None
        plans: list[Plan] = []
        for baseline in baselines:
            plan: Plan | None = baseline
            if file := files.get(baseline.module):
                idea = chosen.get(baseline.module)
                name, why = (idea or baseline).name, (idea or baseline).rationale
                written = replace(file, name=name, rationale=why)
                parent = plans[-1] if plans else None
                plan = self._workshop.plan(baseline.module, written, parent, idea is None)
            if plan is None:
                return None
            plans.append(plan)
        start = min(map(MODULES.index, files))
        return self._workshop.draft(plans[:start], plans[start:], key, reply.ending == "cut_off")

    def _measure(self, drafts: list[Draft]) -> list[Draft]:
        """One point of each search space first, so that every path is there if time runs out."""
        lab, measured = self._lab, []
        outcomes = lab.complete([self._workshop.examiner.path(draft) for draft in drafts])
        for draft, outcome in zip(drafts, outcomes, strict=True):
            if isinstance(outcome, Scored):
                self._measured[draft.key] = outcome.path
                lab.base = outcome.path  # or the race would bring in the built-in baseline
                if read_tuning(draft.plan).space:
                    [tuned] = lab.contest([draft.plan])
                    [tuned] = lab.complete([tuned.path]) if isinstance(tuned, Scored) else [tuned]
                    if isinstance(tuned, Scored):
                        self._measured[draft.key] = tuned.path
                for plan in draft.plans:
                    lab.mark(plan, "kept")
            measured.append(replace(draft, fault=fault_of(outcome)))
        return measured


def _label(baselines: Sequence[Plan], chosen: dict[Module, Written]) -> str:
    return " > ".join((chosen.get(plan.module) or plan).name for plan in baselines)
