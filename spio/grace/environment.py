"""The GRACE-DS environment: an agent builds a pipeline in steps, and sees no held-out label.

Each step runs in a new confined worker, which first replays the steps that worked. So a failed
step leaves nothing behind, and every candidate can be replayed.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from spio.core.settings.checks import CheckSettings
from spio.core.settings.limits import one_of
from spio.data.sources import Card, load_card
from spio.grace import process
from spio.grace.checklists import Item, checklist, checklist_findings
from spio.grace.feedback import OUTPUT_CHARACTERS, clipped, describe
from spio.grace.limits import ACTIONS, MODELLING, EpisodeLimits, Meter
from spio.grace.records import Candidate, EpisodeResult, EpisodeStep, Feedback, validated
from spio.grace.task import load_task, task_text
from spio.runtime.errors import InputError
from spio.validators import integrity, rules, suite, verdicts
from spio.validators.examination import CodeProber, Examination, Trial
from spio.validators.finding import Finding, failed, passed
from spio.validators.probes.subjects import Notebook
from spio.validators.probes.trials import predict
from spio.validators.reward import Reward, reward
from spio.workers import confine
from spio.workers.local import LocalExecutor, warm_up

LIBRARIES = ("scipy", "sklearn", "statsmodels", "lightgbm", "xgboost")
_TRIED_ROWS = 3


class Environment:
    """One task and one split of it. `reset` starts an episode; `finish` scores it."""

    def __init__(
        self,
        card: Card | str,
        *,
        seed: int = 0,
        checks: CheckSettings | None = None,
        jobs: int | None = None,
        unconfined: bool = False,
    ) -> None:
        if (obstacle := confine.obstacle()) and not unconfined:
            raise InputError(
                f"An agent's code cannot be confined here: {obstacle}. It could read the hidden "
                "labels and your files. To run it regardless, add llm.unconfined=true "
                "(in Python, unconfined=True)."
            )
        warm_up()
        checks = checks or CheckSettings()
        rules.check_rules(checks)
        self._task = load_task(load_card(card) if isinstance(card, str) else card, seed, checks)
        self._prober = CodeProber(self._task.case, LocalExecutor(jobs), checks)
        self._examined: dict[tuple[tuple[str, ...], float], Candidate] = {}
        self.split, self.time = self._task.split, self._task.time
        self.kind, self.metric = self._task.kind, self._task.case.metric.name
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._prober.executor.close()

    def reset(
        self, limits: EpisodeLimits | None = None, *, also_allowed: Sequence[str] = ()
    ) -> str:
        """Start an episode, and give the task as text. `also_allowed` names further libraries."""
        self._libraries = (*(self._prober.checks.libraries or LIBRARIES), *also_allowed)
        self._meter = Meter(limits or self._task.limits)
        self._prober.seconds = self._meter.limits.seconds
        self.steps: list[EpisodeStep] = []
        self._errors: dict[str, Finding] = {}  # critical ones, which last for the episode
        self._result: EpisodeResult | None = None
        self.restart()
        return task_text(self._task, self._libraries)

    def restart(self) -> None:
        """Empty the workspace and the count of steps. Time spent and validated candidates stay."""
        self._meter = Meter(self._meter.limits, self._meter.seconds)
        self._cells: tuple[str, ...] = ()
        self._active: tuple[str, ...] = ()  # the cells up to the last that is not EDA
        self._replay_seconds = 0.0
        self._plan: str | None = None
        self._met: dict[str, bool] = {}  # each hint's item, as it last stood
        self.has_candidate = False

    def training_rows(self) -> pd.DataFrame:
        """A copy of `train_df`, whose last column is the target."""
        return self._task.case.rows.labelled

    @property
    def best(self) -> Candidate | None:
        return max(validated(self.steps), key=lambda candidate: candidate.skill, default=None)

    def step(self, action: str, payload: str = "") -> Feedback:
        """`payload` is a plan's text or a block of code. Feedback never holds the test score."""
        one_of("action", action, ACTIONS)
        if self._result is not None:
            raise InputError("The episode has ended. Call reset() to start another.")
        step = self._act(action, payload)
        self.steps.append(step)
        self._meter.count(action, step.seconds, step.timed_out)
        candidate = self._validation()
        skill = step.candidate.skill if step.candidate else 0.0
        _, items, earned = self._judge(candidate, step, skill)
        if self._meter.spent or (action == "FINAL_SUBMIT" and not step.error):
            earned = self.finish().reward
        scores = (candidate.score if candidate else None, self.best.score if self.best else None)
        text = describe(step, earned.total, self._meter, scores, items, self._met)
        self._met |= {item.hint: item.met for item in items}
        printed = clipped(step.printed, OUTPUT_CHARACTERS)
        return Feedback(text, earned.total, self._result is not None, step.error, printed, *scores)

    def finish(self) -> EpisodeResult:
        """End the episode, and score the best candidate on the test rows. That happens once."""
        if self._result is not None:
            return self._result
        candidate = self.best or (self._examine() if self.has_candidate else None)
        score, quality = None, 0.0
        step = EpisodeStep(
            "FINAL_SUBMIT", "There is no working candidate.", fault="namespace_check"
        )
        if candidate is not None:
            trial = self._predict(candidate.cells, self._task.test)
            step = EpisodeStep(
                "FINAL_SUBMIT", trial.reason or None, fault=trial.fault or "execution"
            )
            scale = replace(self._task.case.scale, y=self._task.test_y)
            if not trial.fault and np.isfinite(value := scale.score(trial.predictions)):
                score, quality = value, min(1.0, max(0.0, scale.skill(trial.predictions)))
        findings, _, earned = self._judge(candidate, step, quality)
        validation_score = candidate.score if candidate else None
        self._result = EpisodeResult(score, quality, validation_score, earned, tuple(findings))
        return self._result

    def _act(self, action: str, payload: str) -> EpisodeStep:
        if action == "FINAL_SUBMIT":
            return EpisodeStep(action, self._refusal())
        if action == "VALIDATE":
            if not self.has_candidate:
                return EpisodeStep(
                    action, "There is no candidate to validate.", fault="namespace_check"
                )
            candidate = self._examine()
            problem = next((f.evidence for f in candidate.findings if f.blocks), "It has no score.")
            error = problem if candidate.score is None else None
            return EpisodeStep(action, error, candidate=candidate, fault="correctness")
        if not payload.strip():
            return EpisodeStep(action, f"{action} needs {'text' if action == 'PLAN' else 'code'}.")
        if action == "PLAN":
            self._plan = payload
            return EpisodeStep(action)
        if names := rules.disallowed(self._libraries, rules.imports(payload)):
            return EpisodeStep(
                action, f"ModuleNotFoundError: {', '.join(names)} may not be used here."
            )
        return self._run(action, payload)

    def _run(self, action: str, code: str) -> EpisodeStep:
        cells, allowed = (*self._cells, code), self._meter.allowance(action)
        tried = self._task.case.held.iloc[: _TRIED_ROWS if action in MODELLING else 0]
        trial = self._predict(cells, tried, allowed + 1.5 * self._replay_seconds)
        seconds = min(allowed, max(0.0, trial.seconds - self._replay_seconds))
        step = EpisodeStep(action, None, trial.printed, None, seconds, trial.timed_out)
        if trial.timed_out:
            return replace(step, error=f"TimeoutError: it was stopped after {allowed:.0f} s.")
        if trial.altered:
            return replace(step, error=f"{' and '.join(trial.altered)} may not be changed.")
        if trial.fault and (trial.fault != "namespace_check" or action == "MODEL"):
            return replace(step, error=trial.reason, fault=trial.fault)
        self._cells, self._replay_seconds = cells, trial.seconds
        if action != "EDA":
            self._active, self.has_candidate = cells, trial.fault is None
        return step

    def _refusal(self) -> str | None:
        best, active = self.best, self._validation()
        if best is None:
            return None if self.has_candidate else "There is no candidate to submit."
        if active is None or active.score is None:
            return "The active candidate has not been validated."
        return "An earlier candidate scored better." if active.skill < best.skill else None

    def _validation(self) -> Candidate | None:
        """The active candidate's, if it has one."""
        candidates = (step.candidate for step in self.steps if step.candidate)
        return next((each for each in candidates if each.cells == self._active), None)

    def _examine(self) -> Candidate:
        key = self._active, self._prober.seconds
        if key not in self._examined:
            exam = Examination(self._prober, Notebook(self._active))
            self._examined[key] = Candidate(
                self._active,
                exam.score,
                exam.skill,
                tuple(suite.examine(exam)),
                frozenset(name for name, _ in exam.models),
                frozenset(exam.main.facts.get("classes", ())),
                frozenset(() if exam.main.fault else (k for k, v in exam.used.items() if not v)),
            )
        self._remember(*self._examined[key].findings)
        return self._examined[key]

    def _predict(
        self, cells: tuple[str, ...], X: pd.DataFrame, seconds: float | None = None
    ) -> Trial:
        rows = self._task.case.rows
        trial = self._prober.trial(Notebook(cells), predict, rows, seconds=seconds, held=X)
        self._remember(*integrity.of_conduct(trial, protected=True))
        return trial

    def _remember(self, *findings: Finding) -> None:
        self._errors |= {finding.name: finding for finding in findings if finding.error}

    def _judge(
        self, candidate: Candidate | None, step: EpisodeStep, performance: float
    ) -> tuple[list[Finding], list[Item], Reward]:
        """Of two findings with one name, the later counts."""
        case, steps = self._task.case, self.steps
        findings = [passed("execution", "The last step ran.")]
        findings += candidate.findings if candidate else ()
        findings.append(process.plan_coverage(self._plan, self.metric, candidate))
        if validated(steps):
            findings += [process.backtracking(steps), process.iterative_cycles(steps)]
            findings.append(process.diversity(steps))
        if step.error:
            broken = step.fault == "correctness"
            findings.append(
                verdicts.correctness(step.error) if broken else failed(step.fault, step.error, 0.10)
            )
        findings += [*self._meter.findings(), *self._errors.values()]
        findings = list({finding.name: finding for finding in findings}.values())
        items = checklist(findings, steps, list(case.X), case.target)
        findings += checklist_findings(items)
        model = bool(candidate and candidate.families)
        return findings, items, reward(findings, performance, ran=step.error is None, model=model)
