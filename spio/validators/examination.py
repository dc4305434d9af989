"""Runs one piece of code in workers, in the ways that the validators ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from spio.core.settings.checks import CheckSettings
from spio.validators.case import Case
from spio.validators.driver import run_probe
from spio.validators.probes import trials
from spio.validators.probes.compare import difference, prediction_floor
from spio.validators.probes.outputs import predictions_in
from spio.validators.probes.subjects import Rows, Subject
from spio.validators.rules import forbidden
from spio.validators.scale import Scale
from spio.workers.executor import Executor, Stopped

_BOOSTER_SECONDS = 600.0
_REFIT_ROWS, _PERMUTED_COLUMNS, _BLANK_SHARE = 2000, 60, 0.05


@dataclass(frozen=True)
class Trial:
    """How one probe of the code ended."""

    facts: Mapping[str, Any]
    fault: str | None  # the validator that a failure concerns
    reason: str
    printed: str = ""
    altered: tuple[str, ...] = ()
    trespasses: tuple[str, ...] = ()
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0
    timed_out: bool = False

    @property
    def predictions(self) -> np.ndarray:
        return predictions_in(self.facts["outputs"])


@dataclass
class CodeProber:
    """Probes any script or notebook on one case's rows."""

    case: Case
    executor: Executor
    checks: CheckSettings = field(default_factory=CheckSettings)
    seconds: float = 300.0  # for one probe
    confined: bool = True

    def trial(
        self,
        subject: Subject,
        probe: trials.Probe,
        rows: Rows,
        seed: int = 0,
        seconds: float | None = None,
        **given: Any,
    ) -> Trial:
        arguments = {"probe": probe, "subject": subject, "rows": rows, "seed": seed, **given}
        arguments["private"] = self.case.private
        limit = self.seconds if seconds is None else seconds
        end = run_probe(self.executor, trials.watched, arguments, limit, self.confined)
        if isinstance(end, Stopped):
            late = end.cause == "timeout"
            return Trial({}, "execution", end.reason, timed_out=late, seconds=end.seconds)
        try:  # the probed code ran in the process that wrote this value
            value = end.value
            facts, fault = dict(value["facts"]), value["fault"]
            if not fault and probe in (trials.predict, trials.observe) and len(given["held"]):
                shape = len(given["held"]), len(self.case.classes) + 1
                np.asarray_chkfinite(facts["outputs"]).reshape(shape)
            reason, printed = str(value["reason"]), str(value["printed"])
            altered, trespasses = tuple(value["altered"]), tuple(value["trespasses"])
        except (TypeError, ValueError, LookupError):
            return Trial({}, "execution", "It spoils the probe's result.", seconds=end.seconds)
        costs = end.seconds, end.cpu_seconds, end.peak_bytes
        return Trial(facts, fault, reason, printed, altered, trespasses, *costs)

    @cached_property
    def booster(self) -> np.ndarray | str:
        """An untuned booster's predictions for the held-out rows, or why there are none."""
        case = self.case
        given = {"X": case.X, "y": case.y, "held": case.held, "n_classes": len(case.classes)}
        ending = run_probe(self.executor, trials.booster, given, _BOOSTER_SECONDS, confined=False)
        return ending.reason if isinstance(ending, Stopped) else np.asarray(ending.value)


class Examination:
    """The probes that several validators share. Each is run once, when first needed."""

    def __init__(self, prober: CodeProber, subject: Subject) -> None:
        self.prober, self.subject, self.case = prober, subject, prober.case
        self.trial = partial(prober.trial, subject)

    def refit(self, rows: Rows, seed: int = 0, **given: Any) -> Trial:
        """Fit on these rows, and predict the held-out ones."""
        return self.trial(trials.predict, rows, seed, held=self.case.held, **given)

    def change(self, first: Trial, second: Trial) -> str | None:
        floor = prediction_floor(self.case.y)
        return difference(first.facts["outputs"], second.facts["outputs"], floor=floor)

    @cached_property
    def main(self) -> Trial:
        case = self.case
        wanted = [*case.copies, *forbidden(self.prober.checks, case.X), *case.identifiers[:5]]
        columns = list(dict.fromkeys([*wanted, *list(case.strengths)[:_PERMUTED_COLUMNS]]))
        blanked = _blanked(case.held.iloc[: trials.PROBED_ROWS])
        return self.trial(
            trials.observe, case.rows, held=case.held, blanked=blanked, columns=columns
        )

    @cached_property
    def control(self) -> tuple[Rows, Trial]:
        """The sample that altered copies are made from, and the fit on it as it is."""
        rows = self.case.sample(_REFIT_ROWS)
        if rows is not self.case.rows and not (trial := self.refit(rows)).fault:
            return rows, trial
        return self.case.rows, self.main

    @cached_property
    def skill(self) -> float:
        return 0.0 if self.main.fault else self.case.scale.skill(self.main.predictions)

    @cached_property
    def score(self) -> float | None:
        """In the metric's own units."""
        score = np.nan if self.main.fault else self.case.scale.score(self.main.predictions)
        return score if np.isfinite(score) else None

    @cached_property
    def probed(self) -> Scale:
        """Of the held-out rows that are blanked and permuted."""
        return replace(self.case.scale, y=self.case.held_y[: trials.PROBED_ROWS])

    @cached_property
    def used(self) -> dict[str, bool]:
        """For each column that was permuted, whether that moved a prediction or broke the code."""
        before, floor = self.main.facts["unpermuted"], prediction_floor(self.case.y)
        return {
            name: isinstance(before, str)
            or isinstance(after, str)
            or difference(before, after, floor=floor) is not None
            for name, after in self.main.facts["permuted"].items()
        }

    @property
    def models(self) -> list[tuple[str, dict[str, Any]]]:
        """The library learners behind the predictions, each with the settings that were chosen."""
        return [(name, settings) for name, settings in self.main.facts.get("models", ())]


def _blanked(X: pd.DataFrame) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    blank = rng.random(X.shape) < _BLANK_SHARE
    blank[rng.integers(len(X), size=X.shape[1]), np.arange(X.shape[1])] = True
    return X.mask(blank)
