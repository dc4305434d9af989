"""One model family's search for settings, which lasts as long as the run."""

from collections.abc import Sequence
from typing import Any

from spio.core.journal import Event
from spio.core.plan import Plan
from spio.core.tuning_plan import read_tuning
from spio.search.space import as_asked, new_study, suggest, tell


class Study:
    """The best points of its history come first, then its plan's STARTS, and then Optuna's.

    Losses are told as shares of the baseline model's on the same features and rows. So they still
    compare once better features are found, and roughly even on another table.
    """

    def __init__(self, plan: Plan, seed: int, history: Sequence[Event]) -> None:
        self.plan = plan  # a later one with the same SPACE may take its place
        self.seconds = 0.0  # of workers, with what its trials under way are expected to take
        self.failures = 0  # since its last new result
        tuning, self._study = read_tuning(plan), new_study(seed, random_trials=4)
        self._space, told = tuning.space, []
        for event in history:
            if len(point := as_asked(event["point"], self._space)) == len(self._space):
                self._study.enqueue_trial(point)
                self.tell(self.ask()[0], event["loss"])
                told += [point] * event["same_table"]
        best = [event["point"] for event in sorted(history, key=lambda event: event["loss"])[:3]]
        for start in (*best, *tuning.starts):
            if (point := as_asked(start, self._space)) not in told or start in best:
                self._study.enqueue_trial(point)

    @property
    def family(self) -> str:
        return family_of(self.plan)

    def ask(self) -> tuple[Any, dict[str, Any]]:
        trial = self._study.ask()
        return trial, suggest(trial, self._space)

    def tell(self, trial: Any, loss: float | None) -> None:
        tell(self._study, trial, loss)


def family_of(tuning: Plan) -> str:
    return tuning.lineage[-2].name
