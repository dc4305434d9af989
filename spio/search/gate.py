"""Keeps out of the model any path that leaks, depends on the batch, varies or gives bad output."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from spio.core.evidence import Scored
from spio.core.plan import Module, PlanPath
from spio.runtime.model import Member, Model
from spio.validators import rules, verdicts
from spio.validators.driver import sample
from spio.validators.finding import Finding, failed, not_checked, passed
from spio.validators.paths import PathProber, Probed, Problem, model_key, timed_out
from spio.validators.reward import reward
from spio.validators.rules import path_findings
from spio.validators.scale import Scale, skill_between

if TYPE_CHECKING:
    from spio.search.lab import Lab

# Shares of the budget: for all of a run's built-in paths, and for one call with other code.
_BUILTIN_SHARE, _OTHER_SHARE = 0.08, 0.25
_SPARED_SECONDS = 0.5
_PREFIX_SECONDS, _COLUMN_SECONDS, _MODEL_SECONDS = 0.5, 0.003, 0.15  # of a worker's time
_UNPROBED = Probed(gap=Problem("model_selection", "the steps before the model were not checked."))

_VERDICTS: dict[str, Callable[[str | None], Finding]] = {
    "leakage": verdicts.leakage,
    "feature_pipeline": verdicts.feature_pipeline,
    "reproducibility": verdicts.reproducibility,
    "correctness": verdicts.correctness,
}


@dataclass(frozen=True)
class Rejection:
    module: Module
    reason: str
    checked: bool = True  # False: the path is out, but no plan of it is known to be at fault


class Gate:
    def __init__(self, lab: "Lab") -> None:
        rules.check_rules(lab.settings.checks)
        self._lab = lab
        self._decided: dict[str, Rejection | None] = {}
        self._builtin_seconds = 0.0

    def check(
        self, paths: list[PlanPath], seconds: float | None = None
    ) -> dict[str, Rejection | None]:
        """By path key: why it may not be selected, or None. Takes at most `seconds`."""
        checks = self._lab.settings.checks
        if not checks.gate and not rules.any_rule(checks):
            return {path.key: None for path in paths}
        if new := self._undecided(paths):
            start = time.monotonic()
            if checks.gate:
                self._probe(new, seconds)
            self._decided |= {path.key: self._decide(path) for path in new}
            spent = time.monotonic() - start
            self._builtin_seconds += spent if all(map(_builtin, new)) else 0.0
            rejected = sum(self._decided[path.key] is not None for path in new)
            self._lab.journal.append(
                "gate", seconds=round(spent, 3), paths=len(new), rejected=rejected
            )
        return {path.key: self._decided[path.key] for path in paths}

    def seconds(self, paths: list[PlanPath]) -> float:
        """An estimate of the wall time that checking these would still take."""
        new = self._undecided(paths)
        if not self._lab.settings.checks.gate or not new:
            return 0.0
        prefixes = {p.prefix_key: p for p in new if p.prefix_key not in self._prober.prefixes}
        models = {model_key(p): p for p in new if model_key(p) not in self._prober.models}
        each = _PREFIX_SECONDS + _COLUMN_SECONDS * len(self._lab.task.columns)
        work = sum(each * (1 if _builtin(path) else 2) for path in prefixes.values())
        work += sum(_MODEL_SECONDS * (1 if _builtin(path) else 8) for path in models.values())
        allowance = max(map(self._allowance, new))
        return min(work / min(self._lab.workers.jobs, 4), allowance)

    def _undecided(self, paths: list[PlanPath]) -> list[PlanPath]:
        """Code that must be checked to be selected comes first."""
        new = {path.key: path for path in paths if path.key not in self._decided}
        return sorted(new.values(), key=_builtin)

    def _allowance(self, path: PlanPath) -> float:
        budget = self._lab.budget.seconds
        if _builtin(path):
            return max(0.0, _BUILTIN_SHARE * budget - self._builtin_seconds)
        return _OTHER_SHARE * budget

    def _probe(self, paths: list[PlanPath], seconds: float | None) -> None:
        start = time.monotonic()
        limit = self._lab.budget.left - _SPARED_SECONDS

        def deadline(path: PlanPath) -> float:
            return start + min(limit, self._allowance(path) if seconds is None else seconds)

        for known in (self._prober.prefixes, self._prober.models):
            for key in [key for key, probed in known.items() if timed_out(probed)]:
                del known[key]
        self._prober.probe(paths, deadline)
        # Honest code can fail on few rows, as a projection on 400 components does.
        if broken := [path for path in paths if not _builtin(path) and self._broke(path)]:
            thorough = self._thorough_prober
            thorough.probe(broken, deadline)
            for path in broken:
                if not (probed := thorough.prefixes[path.prefix_key]).gap:
                    seen = self._parts(path)[0].seen  # of the rows that later models will get
                    self._prober.prefixes[path.prefix_key] = replace(probed, seen=seen)
                if not (probed := thorough.models.get(model_key(path), _UNPROBED)).gap:
                    self._prober.models[model_key(path)] = probed

    def _broke(self, path: PlanPath) -> bool:
        parts = self._parts(path)
        found = any(problem for part in parts for problem in part.problems.values())
        return not found and not any(map(timed_out, parts)) and any(part.gap for part in parts)

    def _parts(self, path: PlanPath) -> tuple[Probed, Probed]:
        prober = self._prober
        return prober.prefixes[path.prefix_key], prober.models.get(model_key(path), _UNPROBED)

    def _decide(self, path: PlanPath) -> Rejection | None:
        lab = self._lab
        findings, rejection = self._probed(path) if lab.settings.checks.gate else ([], None)
        if rejection is None:
            ruled = path_findings(
                lab.settings.checks, path, lambda: self._one_fit(path), lab.table.X, lab.workers
            )
            findings += [finding for finding, _ in ruled]
            if broken := next((pair for pair in ruled if pair[0].blocks), None):
                finding, module = broken
                written = [plan.module for plan in path.plans[:3] if plan.source == "llm"]
                module = module or (written[-1] if written and finding.checked else None)
                reason = f"It breaks the rule {finding.name}. {finding.evidence}"
                rejection = Rejection(module or "model_selection", reason, module is not None)
        self._report(path, findings, rejection is None)
        return rejection

    def _one_fit(self, path: PlanPath) -> Model:
        lab = self._lab
        folds = [*lab.folds.core, *lab.folds.race]
        fold = next(fold for fold in folds if lab.has(path, fold))  # finalists have been measured
        fits = (lab.trainer.fit(path, fold),)
        return Model((Member(1.0, path.ids, lab.recipe(path), fits, path.generated),))

    def _probed(self, path: PlanPath) -> tuple[list[Finding], Rejection | None]:
        prefix, model = self._parts(path)
        concerned = {"leakage": [prefix], "correctness": [model]}
        findings, found, gaps = [], [], []
        for name, verdict in _VERDICTS.items():
            parts = concerned.get(name, [prefix, model])
            problem = next(filter(None, (part.problems.get(name) for part in parts)), None)
            gap = next((part for part in parts if name not in part.problems), None)
            if problem or gap is None:
                findings.append(verdict(problem.text if problem else None))
                found += [Rejection(problem.step, findings[-1].evidence)] if problem else []
                continue
            why = gap.gap or Problem("model_selection", "its output is invalid.")
            findings.append(replace(not_checked(name, why.text), critical=not _builtin(path)))
            worth_repair = not any(map(timed_out, (prefix, model)))
            gaps.append(Rejection(why.step, findings[-1].evidence, worth_repair))
        findings.append(_plan_coverage(path, prefix))
        return findings, next(iter([*found, *([] if _builtin(path) else gaps)]), None)

    def _report(self, path: PlanPath, findings: list[Finding], selectable: bool) -> None:
        outcome = self._lab.evidence.outcomes.get(path.key)
        skill = 0.0
        if isinstance(outcome, Scored):
            skill = skill_between(self._lab.loss(path, sorted(outcome.losses)), *self._ends)
            findings.append(verdicts.model_eval(skill))
        self._lab.journal.append(
            "checks",
            path=path.key,
            plans=path.ids,
            label=path.label,
            passed=selectable,
            validators=[finding.to_json() for finding in findings],
            reward=asdict(reward(findings, skill)),
        )

    @cached_property
    def _prober(self) -> PathProber:
        lab = self._lab
        return PathProber(lab.task, lab.table, lab.workers, lab.recipe, lab.settings.seed)

    @cached_property
    def _thorough_prober(self) -> PathProber:
        lab = self._lab
        return PathProber(lab.task, lab.table, lab.workers, lab.recipe, lab.settings.seed, True)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        lab = self._lab
        rows = sample(lab.table.y, 20_000, lab.settings.seed)
        y, weights = lab.table.y[rows], lab.table.weights
        weights = None if weights is None else weights[rows]
        return Scale.of(lab.metric, len(lab.task.classes), y, y, weights).ends()


def _builtin(path: PlanPath) -> bool:
    return all(plan.source == "builtin" for plan in path.plans[:3])


def _plan_coverage(path: PlanPath, prefix: Probed) -> Finding:
    """The share of the four plans that give a reason and, where they claim an effect, have one."""
    idle = {
        "feature_engineering": prefix.seen is not None and not prefix.seen["engineered"],
        "tuning": not path.params,
    }
    faults = [
        f"the {plan.module} plan " + ("had no effect" if plan.rationale else "gives no reason")
        for plan in path.plans
        if not plan.rationale or (idle.get(plan.module) and not plan.baseline)
    ]
    if faults:
        return failed(
            "plan_coverage", f"On the sample, {'; '.join(faults)}.", 0.0, 1 - len(faults) / 4
        )
    return passed("plan_coverage", "Each plan gives its reason, and each candidate has an effect.")
