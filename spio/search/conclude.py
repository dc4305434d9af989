"""Ends a search: chooses paths, has them checked, and spends what time is left on them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spio.core.evidence import Failed
from spio.core.plan import PlanPath
from spio.harness.folds import ALL_ROWS
from spio.harness.trainer import Need
from spio.runtime.errors import InputError
from spio.search.assemble import assemble
from spio.search.lab import Lab
from spio.search.members import predict_seconds, wanted_folds
from spio.search.optimizer import Choice, choose, ranked, within_noise
from spio.search.result import SearchResult

if TYPE_CHECKING:
    from spio.search.advice.advisor import Advisor

_GATE_SHARE, _GATE_SECONDS = 0.05, 1.4  # kept for it: the lesser of the two
_CHOOSING_SECONDS = 0.3
_SPARE_SHARE = 0.02  # of the budget, for the fit on each spare fold


class NoModel(Exception):
    """Nothing could be trained, or nothing passed the checks."""

    @staticmethod
    def after(failed: Failed) -> Exception:
        if failed.cause == "memory":
            return InputError(
                "Even the baseline ran out of memory. Raise budget.memory_gb, lower jobs, or "
                "leave out columns with data.drop."
            )
        return NoModel(f"The baseline's {failed.module} plan failed: {failed.reason}")


class Conclusion:
    def __init__(
        self, lab: Lab, advisor: "Advisor | None", reserve: float, predict_rows: int
    ) -> None:
        self._lab, self._advisor = lab, advisor
        self._reserve, self._predict_rows = reserve + _CHOOSING_SECONDS, predict_rows
        self._refit = lab.settings.refit or lab.table.times is not None
        self._predicting, self._finished = 0.0, 0

    def keep_time(self) -> None:
        """Set aside the seconds that concluding would take now."""
        lab, seconds = self._lab, self._lab.budget.seconds
        gate = min(_GATE_SHARE * seconds, _GATE_SECONDS) if lab.settings.checks.gate else 0.0
        if self._advisor:
            gate *= 2
        lab.slack = 0.0 if self._refit else _SPARE_SHARE * seconds * len(lab.folds.spare)
        further = 0.0
        if self._refit:  # a fit for each chosen path, where the search made one for each fold
            further = seconds * max(0.1, 0.7 / (len(lab.folds.core) + 1))
        finished = len(lab.finished())
        if finished not in (0, self._finished) and (self._predict_rows or lab.slack):
            self._finished = finished
            choice = choose(lab, *ranked(lab))
            self._note_predicting(choice)
            lab.wanted = _wanted(lab, choice) if lab.slack else []
        lab.kept_back = self._reserve + self._predicting + gate + further

    def reach(self) -> SearchResult:
        lab = self._lab
        lab.kept_back = (
            self._reserve + self._predicting + min(_GATE_SECONDS, 0.03 * lab.budget.seconds)
        )
        if lab.leader not in lab.finished():
            lab.complete([lab.base])
        lab.trainer.queue([])
        lab.journal.append("stage", round=lab.round, module="selection")
        order: list[str] = []
        while True:
            paths, folds = ranked(lab)
            if not paths:
                if failed := lab.trainer.failure(lab.base):
                    raise NoModel.after(failed)
                raise NoModel("Every pipeline was rejected by the checks; see journal.jsonl.")
            if self._advisor and not order:
                order = [path.key for path in self._advisor.rank(within_noise(lab, paths, folds))]
            paths.sort(key=lambda path: order.index(path.key) if path.key in order else len(order))
            choice = choose(lab, paths, folds)
            if self._passes(choice.paths):
                return self._finish(choice)

    def of_ranking(self, paths: Sequence[PlanPath]) -> SearchResult | None:
        """The paper's way: take the paths in the LLM's order, whatever they scored."""
        lab = self._lab
        lab.kept_back = self._reserve
        while True:
            finished = {path.key for path in lab.finished()}
            if not (usable := [path for path in paths if path.key in finished]):
                return None
            choice = choose(lab, usable, lab.folds.core, as_ranked=True)
            if self._passes(choice.paths):
                return self._finish(choice)
            paths = [*paths, *(path for path in lab.finished() if path.key not in finished)]

    def interrupted(self) -> SearchResult:
        """The best model so far. There is no time for the gate, so an LLM's code is left out."""
        lab = self._lab
        lab.trainer.stop()
        for scored in lab.evidence.scored:
            lab.observe(scored.path, [k for k in lab.folds.core if lab.has(scored.path, k)])
        lab.rejected |= {s.path.key for s in lab.evidence.scored if s.path.generated}
        paths, folds = ranked(lab)
        if not paths:
            raise KeyboardInterrupt
        return assemble(lab, choose(lab, paths, folds), interrupted=True)

    def _passes(self, paths: Sequence[PlanPath]) -> bool:
        lab = self._lab
        lab.trainer.make_room()  # or the gate's seconds would pass while it waits for a worker
        verdicts = lab.gate.check(list(paths))
        for path in paths:
            if (rejection := verdicts[path.key]) is None or path.key in lab.rejected:
                continue
            culprit = path[rejection.module]
            lab.rejected.add(path.key)
            if rejection.checked:
                lab.ban(culprit)
            lab.journal.warn(f"The pipeline {path.label} was left out. {rejection.reason}")
            if self._advisor:
                self._advisor.rejected(path, rejection)
        if passed := all(verdicts[path.key] is None for path in paths):
            return passed
        if not lab.finished():
            plain = lab.path_for(lab.agents["preprocessing"].baseline(lab.context(), None))
            lab.limits.vital = True
            lab.trial([plain])
            lab.limits.vital = False
            lab.complete([plain])
        return False

    def _finish(self, choice: Choice) -> SearchResult:
        lab = self._lab
        self._note_predicting(choice)
        lab.kept_back = self._reserve + self._predicting
        if choice.folds != lab.folds.core:
            lab.journal.warn(
                "Time ran out before any pipeline was fully measured, so the model may be poor "
                "and its score rough. Raise budget.seconds."
            )
        if self._refit or choice.folds[0] < 0:
            self._fit_all_rows(choice)
        elif choice.folds == lab.folds.core:
            self._fit_spare_folds(choice)
        lab.trainer.stop()
        return assemble(lab, choice, interrupted=False)

    def _fit_all_rows(self, choice: Choice) -> None:
        lab = self._lab
        lab.limits.job_seconds = lab.budget.seconds
        lab.trainer.train([(path, ALL_ROWS) for path in choice.paths])
        if not all(lab.has(path, ALL_ROWS) for path in choice.paths):
            lab.journal.warn(
                "Time ran out before every chosen pipeline was fitted on all the rows, so some "
                "are averages of fits on a part of them. Raise budget.seconds."
            )

    def _fit_spare_folds(self, choice: Choice) -> None:
        """First the fits that the model wants. Then whole folds, which add rows to the score."""
        lab, cost, needs = self._lab, 0.0, []
        batches = [[need] for need in _wanted(lab, choice)]
        batches += [[(path, fold) for path in choice.paths] for fold in lab.folds.spare]
        for batch in batches:
            new = [need for need in batch if need not in needs]
            seconds = sum(lab.trainer.costs.of(path, [fold]) for path, fold in new)
            if lab.affords(cost + seconds, 1.1):
                cost += seconds
                needs += new
        lab.trainer.train(needs)

    def _note_predicting(self, choice: Choice) -> None:
        threads = min(self._lab.workers.jobs, len(choice.folds))
        self._predicting = predict_seconds(self._lab, choice) * self._predict_rows / threads


def _wanted(lab: Lab, choice: Choice) -> list[Need]:
    """The longest first, so that the workers end together."""
    wanted = wanted_folds(lab, choice)
    needs = [(path, fold) for path in choice.paths for fold in wanted[path.key]]
    return sorted(needs, key=lambda need: -lab.trainer.costs.of(need[0], [need[1]]))
