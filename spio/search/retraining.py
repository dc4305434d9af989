"""In place of a search: an earlier run's members, measured and trained on this table."""

from dataclasses import dataclass

from spio.core.evidence import Failed
from spio.runtime.errors import InputError
from spio.search.finalize import Finalizer
from spio.search.optimizer import Choice
from spio.search.race import Race
from spio.search.result import SearchResult
from spio.search.start import Start


@dataclass(frozen=True)
class Retraining:
    start: Start
    race: Race
    finalizer: Finalizer

    def run(self) -> SearchResult:
        """The weights stay, but for a stacker's, which are fitted with it."""
        evaluator = self.race.evaluator
        paths, weights = zip(*self.start.members, strict=True)
        for outcome in evaluator.measure(paths, evaluator.folds.core):
            if isinstance(outcome, Failed):
                raise InputError(
                    f"The pipeline {outcome.path.label} cannot be trained on these rows. "
                    f"{outcome.reason}\nTo search again from its plans, use `spio fit` with start=."
                )
        candidates = paths if self.start.stacked else ()
        return self.finalizer.finish(Choice(paths, weights, candidates, evaluator.folds.core))
