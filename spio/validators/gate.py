"""Keeps out of the model any path that leaks, depends on the batch, varies or gives bad output."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

from spio.core.journal import Journal
from spio.core.plan import PlanPath
from spio.core.settings.checks import CheckSettings
from spio.core.task import Table, Task
from spio.harness.metrics import Metric
from spio.runtime.model import Model
from spio.runtime.pipeline import Recipe
from spio.validators import rules, verdicts
from spio.validators.driver import sample
from spio.validators.finding import Finding, failed, not_checked, passed
from spio.validators.path_prober import PathProber, Probed, Problem
from spio.validators.reward import reward
from spio.validators.scale import Scale, skill_between
from spio.workers.executor import Executor


@dataclass(frozen=True)
class Rejection:
    step: str
    reason: str
    checked: bool = True  # False: the path is out, but no plan of it is known to be at fault


class Gate:
    def __init__(
        self,
        task: Task,
        table: Table,
        checks: CheckSettings,
        executor: Executor,
        journal: Journal,
        metric: Metric,
        seed: int,
        recipe: Callable[[PlanPath], Recipe],
        one_fit: Callable[[PlanPath], Model],
        loss: Callable[[PlanPath], float | None],
    ) -> None:
        """`one_fit` serves the rules that need predictions, and `loss` the reported reward."""
        rules.check_rules(checks)
        self._task, self._table, self._metric, self._seed = task, table, metric, seed
        self._checks, self._executor, self._journal = checks, executor, journal
        self._one_fit, self._loss = one_fit, loss
        self._prober = PathProber(task, table, executor, recipe, seed)
        self._decided: dict[str, Rejection | None] = {}

    def check(
        self, paths: Sequence[PlanPath], seconds: Callable[[PlanPath], float]
    ) -> dict[str, Rejection | None]:
        """By path key: why it may not be selected, or None. A path is decided once.

        Its probes end within `seconds(path)` of this call's start.
        """
        if not self._checks.gate and not rules.any_rule(self._checks):
            return {path.key: None for path in paths}
        undecided = {path.key: path for path in paths if path.key not in self._decided}
        # Code that must be checked to be selected comes first.
        if new := sorted(undecided.values(), key=lambda path: path.builtin):
            start = time.monotonic()
            probed = {}
            if self._checks.gate:
                probed = self._prober.probe(new, {path.key: start + seconds(path) for path in new})
            self._decided |= {path.key: self._decide(path, probed.get(path.key)) for path in new}
            spent = round(time.monotonic() - start, 3)
            rejected = sum(self._decided[path.key] is not None for path in new)
            self._journal.append("gate", seconds=spent, paths=len(new), rejected=rejected)
        return {path.key: self._decided[path.key] for path in paths}

    def latency_ms(self, model: Model) -> float:
        return rules.latency_ms(model, self._table.for_plans(model.codes).X, self._executor)

    def _decide(self, path: PlanPath, probed: tuple[Probed, Probed] | None) -> Rejection | None:
        findings, rejection = self._probed(path, *probed) if probed else ([], None)
        if rejection is None:
            X = self._table.for_plans(plan.code for plan in path.prefix).X
            ruled = rules.path_findings(
                self._checks, path, partial(self._one_fit, path), X, self._executor
            )
            findings += [finding for finding, _ in ruled]
            if broken := next((pair for pair in ruled if pair[0].blocks), None):
                finding, step = broken
                written = [name for name in list(path.steps)[:-1] if path[name].source == "llm"]
                step = step or (written[-1] if written and finding.checked else None)
                reason = f"It breaks the rule {finding.name}. {finding.evidence}"
                rejection = Rejection(step or "model_selection", reason, step is not None)
        self._report(path, findings, rejection is None)
        return rejection

    def _probed(
        self, path: PlanPath, prefix: Probed, model: Probed
    ) -> tuple[list[Finding], Rejection | None]:
        concerned: dict[Callable[[str | None], Finding], list[Probed]] = {
            verdicts.leakage: [prefix],
            verdicts.feature_pipeline: [prefix, model],
            verdicts.reproducibility: [prefix, model],
            verdicts.correctness: [model],
        }
        findings, found, gaps = [], [], []
        for verdict, parts in concerned.items():
            name = verdict.__name__
            problem = next(filter(None, (part.problems.get(name) for part in parts)), None)
            gap = next((part for part in parts if name not in part.problems), None)
            if problem or gap is None:
                findings.append(verdict(problem.text if problem else None))
                found += [Rejection(problem.step, findings[-1].evidence)] if problem else []
                continue
            why = gap.gap or Problem("model_selection", "its output is invalid.")
            findings.append(replace(not_checked(name, why.text), critical=not path.builtin))
            worth_repair = not (prefix.timed_out or model.timed_out)
            gaps.append(Rejection(why.step, findings[-1].evidence, worth_repair))
        findings.append(_plan_coverage(path, prefix))
        return findings, next(iter([*found, *([] if path.builtin else gaps)]), None)

    def _report(self, path: PlanPath, findings: list[Finding], selectable: bool) -> None:
        skill = 0.0
        if (loss := self._loss(path)) is not None:
            skill = skill_between(loss, *self._ends)
            findings.append(verdicts.model_eval(skill))
        self._journal.append(
            "checks",
            path=path.key,
            plans=path.ids,
            label=path.label,
            passed=selectable,
            validators=[finding.to_json() for finding in findings],
            reward=asdict(reward(findings, skill)),
        )

    @cached_property
    def _ends(self) -> tuple[float, float]:
        rows = sample(self._table.y, 20_000, self._seed)
        y, weights = self._table.y[rows], self._table.weights
        weights = None if weights is None else weights[rows]
        return Scale(self._metric, y, y, len(self._task.classes), weights).ends()


def _plan_coverage(path: PlanPath, prefix: Probed) -> Finding:
    """The share of the plans that give a reason and, where they claim an effect, have one."""
    idle = [] if path.params else ["tuning"]
    if prefix.seen is not None:
        idle += [step for step in list(path.steps)[1:-2] if step not in prefix.seen["engineered"]]
    faults = [
        f"the {step} plan " + ("had no effect" if plan.rationale else "gives no reason")
        for step, plan in path.steps.items()
        if not plan.rationale or (step in idle and not plan.baseline)
    ]
    if faults:
        score = 1 - len(faults) / len(path.steps)
        return failed("plan_coverage", f"On the sample, {'; '.join(faults)}.", 0.0, score)
    return passed("plan_coverage", "Each plan gives its reason, and each candidate has an effect.")
