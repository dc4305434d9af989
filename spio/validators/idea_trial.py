"""Measures many small feature ideas one by one, for about the cost of racing one plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spio.core.evidence import Scored
from spio.core.plan import Plan
from spio.harness.evaluator import Evaluator
from spio.harness.scorer import Gain
from spio.runtime.errors import PlanError
from spio.runtime.related.declaration import related_in
from spio.validators.probes.idea_fits import fit_ideas
from spio.validators.smoke_test import fault_of, in_the_text
from spio.workers.executor import Executor, Job, Stopped

_ROWS = 1000  # to validate on, at least; the race confirms the stack on all its folds


@dataclass(frozen=True)
class Measured:
    gain: Gain
    seconds: float  # of one fold


@dataclass(frozen=True)
class Broken:
    error: str  # may quote cells


Result = Measured | Broken | None  # None: time ran out first


class IdeaTrial:
    def __init__(self, evaluator: Evaluator, executor: Executor) -> None:
        self._evaluator, self._executor = evaluator, executor

    def run(self, ideas: Sequence[Plan], seconds: float, seconds_each: float) -> list[Result]:
        """Each is a feature plan of one idea, and is measured alone on top of the base."""
        if fault := in_the_text(ideas[0]):  # they share all but their definitions
            return [Broken(fault)] * len(ideas)
        errors = self._sql_errors(ideas)
        sound = [plan for plan in ideas if plan.code not in errors]
        results = iter(self._measured(sound, seconds, seconds_each) if sound else ())
        return [Broken(errors[p.code]) if p.code in errors else next(results) for p in ideas]

    def _sql_errors(self, ideas: Sequence[Plan]) -> dict[str, str]:
        """All together cost one pass over the tables, so they go singly only if that fails."""
        table, errors = self._evaluator.trainer.table, {}
        codes = [plan.code for plan in ideas if related_in(plan.code)]
        try:
            table.for_plans(codes)
        except PlanError:
            for code in codes:
                try:
                    table.take(np.arange(1)).for_plans([code])
                except PlanError as error:
                    errors[code] = error.reason
        return errors

    def _measured(self, ideas: Sequence[Plan], seconds: float, seconds_each: float) -> list[Result]:
        evaluator, trainer, jobs = self._evaluator, self._evaluator.trainer, self._executor.jobs
        base, race = evaluator.evidence.base, evaluator.folds.race
        folds = race[: 2 * -(-_ROWS // (2 * len(evaluator.folds.splits[race[0]][1])))]
        (scored,) = evaluator.measure([base], folds)
        if not isinstance(scored, Scored):
            return [None] * len(ideas)
        trainer.make_room()
        path = evaluator.evidence.path_for(
            ideas[0].followed_by(*ideas[1:])
        )  # so that the rows have what any asks for
        each = seconds / -(-len(folds) // jobs)
        given = {
            "ideas": [plan.code for plan in ideas],
            "ranking": sorted(scored.importance, key=lambda name: -scored.importance[name]),
            "seconds": each,
            "seconds_each": seconds_each,
        }
        work = [
            Job(
                f"{fit_ideas.__module__}:{fit_ideas.__name__}",
                given
                | {"recipe": trainer.recipe(base, fold), "check": fold == folds[0]}
                | {"fold": trainer.rows(path, fold), "cache": trainer.cache(base, fold)},
                each + seconds_each + 2,
                confined=True,
            )
            for fold in folds
        ]
        values = {}
        for fold, ending in zip(folds, self._executor.run_all(work), strict=True):
            if isinstance(ending, Stopped):
                return [Broken(str(fault_of(ending.cause, "", ending.reason, "")))] * len(ideas)
            values[fold] = ending.value
        return [self._result(values, at) for at in range(len(ideas))]

    def _result(self, values: dict[int, Any], at: int) -> Result:
        """The values come from processes in which the ideas ran, and so may be anything."""
        try:
            found = {k: v["ideas"][at] for k, v in values.items() if at < len(v["ideas"])}
            if errors := [str(result["error"]) for result in found.values() if "error" in result]:
                return Broken(errors[0])
            if not found:
                return None
            scorer = self._evaluator.scorer(list(found))
            new = scorer.pool([result["predictions"] for result in found.values()])
            gain = scorer.gain(
                np.asarray_chkfinite(new), scorer.pool([values[k]["base"] for k in found])
            )
            return Measured(gain, max(float(result["seconds"]) for result in found.values()))
        except (TypeError, ValueError, KeyError, IndexError):
            return Broken("It gave no finite prediction for each row.")
