"""`preset=paper`: SPIO as published. The LLM writes everything, and ranks paths that nobody ran."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spio.core.evidence import Evidence, Outcome, Scored
from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.tuning_plan import read_tuning
from spio.llm.messages import Reply
from spio.llm_agent import answers
from spio.llm_agent.answers import Written
from spio.llm_agent.conversation import Conversation
from spio.llm_agent.repair import Draft, Repair
from spio.modules.agent import Context
from spio.search.finalize import Finalizer
from spio.search.optimizer import choose
from spio.search.race import Race
from spio.search.result import SearchResult
from spio.search.scheduler import Scheduler
from spio.search.tune import tune

Pool = dict[Module, list[Written]]  # each module's baseline, then its alternatives
Composition = tuple[dict[Module, Written], str]  # the alternatives that a path takes, and why


@dataclass(frozen=True)
class Paper:
    llm: Conversation
    repair: Repair
    modules: Sequence[Module]  # those that are enabled
    context: Callable[[], Context]
    evidence: Evidence
    race: Race
    scheduler: Scheduler
    finalizer: Finalizer
    journal: Journal

    def run(self) -> SearchResult:
        baselines = self._baselines()
        if any(plan.source == "llm" for plan in baselines):
            pool = self._pool(baselines)
            compositions = self._compose(baselines, pool)
            paths = self._implement(baselines, compositions)
            if result := self._take_in_order(paths):
                return result
        self.journal.warn(
            "No pipeline of the LLM's could be used, so the model is SPIO's baseline."
        )
        self.race.baseline()
        return self.finalizer.choose(None, lambda rejected: None)

    def _baselines(self) -> tuple[Plan, ...]:
        """Step 1: each module's code is written for the one before it, and run."""
        plans: tuple[Plan, ...] = ()
        for module in MODULES:
            if module in self.modules and (path := self._baseline(module, plans)):
                plans = path[module].lineage
                continue
            if module in self.modules:
                self.journal.warn(f"The LLM gave no working {module} baseline; ours stands in.")
            ours = self.evidence.base[module]
            plans = (plans[-1].followed_by(ours) if plans else ours).lineage
        return plans

    def _baseline(self, module: Module, above: Sequence[Plan]) -> PlanPath | None:
        llm, key = self.llm, f"baseline-{module}"
        values: dict[str, Any] = {
            "module": module,
            "steps": llm.prompter.steps(above, self.evidence),
        }
        reply = llm.ask(self.context(), "baseline", key, again=None, **values)
        if reply and not answers.written_plans(reply.text, module):
            reply = llm.ask(self.context(), "baseline", f"{key}-again", again="", **values)
        for written in answers.written_plans(reply.text, module)[:1] if reply else ():
            parent = above[-1] if above else None
            if plan := self.repair.plan(self.context(), module, written, parent, baseline=True):
                first_fold = self.race.evaluator.folds.race[:1]
                return self._measure([Draft(plan, key, not written.whole)], first_fold).get(key)
        return None

    def _pool(self, baselines: Sequence[Plan]) -> Pool:
        """Step 2: each planner sees its baseline, that one's output, and all earlier plans."""
        llm, count = self.llm, self.llm.settings.modules.candidates
        pool: Pool = {}
        for at, plan in enumerate(baselines):
            if plan.module not in self.modules:
                continue
            values: dict[str, Any] = {"module": plan.module, "pool": pool, "count": count}
            values["steps"] = llm.prompter.steps(baselines[: at + 1], self.evidence)
            key = f"plans-{plan.module}"
            reply = llm.ask(self.context(), "strategies", key, **values) if count else None
            plans = [Written("baseline", llm.sharing.rationale(plan), plan.code)]
            for written in answers.strategies(reply.text)[:count] if reply else []:
                taken = any(written.name == other.name for other in plans)
                plans.append(replace(written, name=f"option_{len(plans)}") if taken else written)
            pool[plan.module] = plans
        return pool

    def _compose(self, baselines: Sequence[Plan], pool: Pool) -> list[Composition]:
        """Step 3: the optimizer composes whole paths from the pool, and ranks them."""
        llm, optimizer = self.llm, self.llm.settings.optimizer
        count = optimizer.rank if optimizer.name == "s" else optimizer.k
        count = count if isinstance(count, int) else 2
        if all(len(plans) == 1 for plans in pool.values()):
            return []
        standing = llm.prompter.standing(self.evidence.path_for(baselines[-1]), self.evidence)
        values: dict[str, Any] = {"pool": pool, "count": count, "standing": standing}
        reply = llm.ask(self.context(), "compose", "ranking", **values)
        found: list[Composition] = []
        for names, reason in answers.compositions(reply.text) if reply else ():
            chosen = {
                module: plan
                for module, plans in pool.items()
                for plan in plans[1:]
                if plan.name == names.get(module)
            }
            if all(chosen != other for other, _ in found):
                found.append((chosen, reason))
        return found[:count]

    def _implement(self, baselines: Sequence[Plan], ranked: list[Composition]) -> list[PlanPath]:
        """Step 4: code for each of the top paths, all asked for at once, and then run."""
        llm, context, core = self.llm, self.context(), self.race.evaluator.folds.core
        steps = llm.prompter.steps(baselines, self.evidence)
        keyed = {f"path{at + 1}": composition for at, composition in enumerate(ranked)}
        calls = {
            key: llm.send(context, "implement", key, steps=steps, chosen=chosen)
            for key, (chosen, _) in keyed.items()
            if chosen and llm.open(context)
        }
        drafts = []
        for key, (chosen, _) in keyed.items():
            if not chosen:
                drafts.append(Draft(baselines[-1], key, depth=len(baselines)))
            elif key in calls and (reply := llm.wait(calls[key])):
                drafts += filter(None, [self._draft(baselines, chosen, reply, key)])
        paths = {key: self._tuned(path) for key, path in self._measure(drafts, core).items()}
        order = [
            {
                "path": paths[key].key if key in paths else None,
                "label": " > ".join((chosen.get(plan.module) or plan).name for plan in baselines),
                "reason": reason,
            }
            for key, (chosen, reason) in keyed.items()
        ]
        if order:
            self.journal.append("ranking", order=order)
        if paths:
            return list({paths[key].key: paths[key] for key in keyed if key in paths}.values())
        if llm.settings.modules.candidates:
            self.journal.warn("No ranked path of the LLM's ran, so its baselines are used.")
        draft = Draft(baselines[-1], "baselines", depth=len(baselines))
        return [self._tuned(path) for path in self._measure([draft], core).values()]

    def _draft(
        self, baselines: Sequence[Plan], chosen: dict[Module, Written], reply: Reply, key: str
    ) -> Draft | None:
        files = {m: f for m, f in answers.written_path(reply.text).items() if m in self.modules}
        if missing := [module for module in chosen if module not in files]:
            self.journal.warn(
                f"The LLM wrote no {' or '.join(missing)} code for its {key}, which keeps the "
                "baseline there."
            )
        plan: Plan | None = None
        for baseline in baselines if files else ():
            if file := files.get(module := baseline.module):
                idea = chosen.get(module) or baseline
                written = replace(file, name=idea.name, rationale=idea.rationale)
                plan = self.repair.plan(self.context(), module, written, plan, idea is baseline)
                if plan is None:
                    return None
            else:
                plan = replace(baseline, parent=plan)
        depth = len(MODULES) - min(map(MODULES.index, files), default=0)
        return Draft(plan, key, reply.ending == "cut_off", depth) if plan else None

    def _measure(self, drafts: Sequence[Draft], folds: Sequence[int]) -> dict[str, PlanPath]:
        """By key, the paths of the drafts that run on these folds, at once or after repair."""
        paths = {}
        while drafts := self.repair.sound(self.context(), drafts):
            tried = [_first_point(self.evidence.path_for(draft.plan)) for draft in drafts]
            outcomes = self.race.evaluator.measure(tried, folds)
            for draft, outcome in zip(drafts, outcomes, strict=True):
                self.race.verdict(draft.plan, outcome, kept=True)
                if isinstance(outcome, Scored):
                    paths[draft.key] = outcome.path
            self.repair.measured(self.context(), drafts, outcomes)
            drafts = []
        return paths

    def _tuned(self, path: PlanPath) -> PlanPath:
        """With its search space searched, if it has one and time allows."""
        evaluator, whole = self.race.evaluator, self.evidence.path_for(path["tuning"])
        tuned: Outcome | PlanPath = tune(evaluator, self.scheduler, whole, self.llm.settings.seed)
        if isinstance(tuned, PlanPath):
            (tuned,) = evaluator.measure([tuned], evaluator.folds.core)
        return tuned.path if isinstance(tuned, Scored) else path

    def _take_in_order(self, paths: list[PlanPath]) -> SearchResult | None:
        """The first that pass the gate make the model, whatever they scored."""
        evaluator, settings = self.race.evaluator, self.llm.settings
        count = settings.optimizer.k if settings.optimizer.name == "e" else "auto"
        self.scheduler.begin_choosing()
        while paths := [path for path in paths if path.key not in self.evidence.rejected]:
            top = paths if count == "auto" else paths[: int(count)]
            choice = choose(evaluator, settings, top, evaluator.folds.core)
            if not (failures := self.race.check(choice.paths)):
                return self.finalizer.finish(choice)
            paths += self._mend(failures)
        return None

    def _mend(self, failures: Sequence[Outcome]) -> list[PlanPath]:
        drafts = [
            Draft(failed.path["tuning"], f"gate-{failed.path.key}", depth=len(MODULES))
            for failed in failures
        ]
        self.repair.measured(self.context(), drafts, failures)
        mended = self._measure([], self.race.evaluator.folds.core)
        return [self._tuned(path) for path in mended.values()]


def _first_point(path: PlanPath) -> PlanPath:
    """One point of its search space stands for all, so that there is a path if time runs out."""
    tuning = read_tuning(path["tuning"])
    point = {
        name: choice["choices"][0] if "choices" in choice else choice["low"]
        for name, choice in tuning.space.items()
    }
    return path.with_params({**point, **tuning.trial}) if point else path
