"""Keeps workers busy with trials of each family that could help the blend. No trial waits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spio.core.evidence import Scored
from spio.core.journal import Journal
from spio.core.plan import Plan, PlanPath
from spio.harness.trainer import Need
from spio.search.optimizer import varied
from spio.search.race import Race
from spio.search.scheduler import Scheduler
from spio.search.study import Study, family_of

# Set by hand, and not measured singly.
_LEAST_SHARE = 0.12  # of the time, for a family that has no weight in the blend
_FAILURES = 6  # in a row, which end a study; a point that was tried before counts as one
_KEPT = 8  # paths of a family whose fits stay on disk


@dataclass
class Trial:
    study: Study
    asked: Any  # Optuna's
    point: dict[str, Any]
    path: PlanPath
    base: PlanPath  # the yardstick of its loss
    expected: float  # worker seconds
    folds: tuple[int, ...]  # the first rung; then, if it has promise, the core folds
    told: bool = False

    @property
    def needs(self) -> list[Need]:
        return [(path, fold) for path in (self.path, self.base) for fold in self.folds]


class Studies:
    def __init__(self, race: Race, scheduler: Scheduler, journal: Journal, seed: int) -> None:
        """They go on from the trials that the journal has, of earlier attempts and runs."""
        self._race, self._scheduler, self._journal = race, scheduler, journal
        self._evaluator, self._trainer = race.evaluator, race.evaluator.trainer
        self._evidence, self._seed = race.evaluator.evidence, seed
        self._history = [e for e in (*journal.earlier, *journal.events) if e["event"] == "trial"]
        self._plans: Callable[[], list[Plan]] = list
        self._studies: dict[str, Study] = {}
        self._trials: list[Trial] = []
        self._count = 0  # of trials that have ended
        self._models_known = False
        self._why_stop: str | None = None

    def open(self, plans: Callable[[], list[Plan]]) -> None:
        """From now on, idle workers run trials of whatever `plans` gives at the time."""
        self._plans = plans
        self._trainer.supply(self._advance)

    def run(self) -> None:
        """Give them all the workers, until time runs out or more is unlikely to help."""
        self._models_known = True
        self._trainer.queue([])
        if self._scheduler.trials_at_once(True):
            self._journal.append("stage", round=self._scheduler.round, module="studies")
            self._advance()
        while self._trials and self._scheduler.free > 0 and not self._why_stop:
            self._trainer.wait()
        if self._scheduler.ends_early() and not self._why_stop:
            self._why_stop = "it has nothing left to try that would end in time"
        self._trainer.supply(list)
        for trial in self._trials:
            if self._evidence.status[trial.path["tuning"].id] == "proposed":
                self._evidence.mark(trial.path["tuning"], "skipped")
        if self._why_stop:
            self._journal.append("converged", reason=self._why_stop, trials=self._count)

    def _advance(self) -> list[Need]:
        ended = [t for t in self._trials if not any(map(self._trainer.pending, t.needs))]
        for trial in ended:
            if not self._goes_on(trial):
                self._end(trial)
        self._models_known |= any(
            not p.baseline for p in self._evidence.plans_of("model_selection")
        )
        room = self._scheduler.trials_at_once(self._models_known) - len(self._trials)
        if room > 0 and not self._why_stop:
            self._begin(room)
        trials = sorted(self._trials, key=lambda trial: not trial.told)
        return [*(need for t in trials for need in t.needs), *self._scheduler.last_resort()]

    def _begin(self, count: int) -> None:
        """Families share the workers' time by their weights in the blend."""
        studies = [self._study(plan) for plan in self._plans()]
        costs = {study: self._cost(study) for study in studies}
        shares = dict.fromkeys((study.family for study in studies), _LEAST_SHARE)
        for path, weight in self._race.blend():
            if (family := path["model_selection"].name) in shares:
                shares[family] += weight
        folds = self._evaluator.folds
        studies = [study for study in studies if self._scheduler.affords_trial(*costs[study])]
        while count and (studies := [study for study in studies if study.failures < _FAILURES]):
            study = min(studies, key=lambda s: (s.seconds + costs[s][0]) / shares[s.family])
            asked, point = study.ask()
            path = self._path(study).with_params(point)
            if path.key in {*self._evidence.outcomes, *(t.path.key for t in self._trials)}:
                study.tell(asked, None)
                study.failures += 1
                continue
            rung = folds.rungs(folds.core)[0]
            expected = costs[study][0] + costs[study][1] * (len(rung) - 1)
            study.seconds += expected
            self._evidence.add(study.plan)
            self._trials.append(
                Trial(study, asked, point, path, self._evidence.base, expected, rung)
            )
            count -= 1

    def _study(self, plan: Plan) -> Study:
        if (family := family_of(plan)) not in self._studies:
            history = [event for event in self._history if event["family"] == family]
            self._studies[family] = Study(plan, self._seed + len(self._history), history)
        self._studies[family].plan = plan
        return self._studies[family]

    def _cost(self, study: Study) -> tuple[float, float]:
        """Of a first fold, and of each other: as for the family's best path so far."""
        scored = (
            s for s in self._evidence.scored if s.path["model_selection"] == study.plan.parent
        )
        best = min(scored, key=lambda s: (s.core_loss is None, s.core_loss or s.loss))
        return self._trainer.costs.paid(best.path, [0]), best.seconds

    def _path(self, study: Study) -> PlanPath:
        return self._evidence.path_for(study.plan)

    def _goes_on(self, trial: Trial) -> bool:
        evaluator, core = self._evaluator, self._evaluator.folds.core
        paths = trial.path, trial.base
        outcomes = [evaluator.observe(path, trial.folds) for path in paths]
        if trial.told:
            return False
        loss = None
        if all(isinstance(outcome, Scored) for outcome in outcomes):
            own, base = (evaluator.smooth_loss(path, trial.folds) for path in paths)
            loss = own / base if base > 0 else 1.0
            family, point = trial.study.family, trial.point
            self._journal.append("trial", family=family, point=point, loss=loss, same_table=True)
        trial.study.tell(trial.asked, loss)
        trial.study.failures = trial.study.failures + 1 if loss is None else 0
        trial.told = True
        if loss is None or trial.folds == core or not self._race.promising(trial.path, trial.folds):
            return False
        trial.folds = core
        return True

    def _end(self, trial: Trial) -> None:
        evidence, study, core = self._evidence, trial.study, self._evaluator.folds.core
        self._trials.remove(trial)
        self._count += 1
        study.seconds += self._trainer.costs.paid(trial.path, core) - trial.expected
        finished, plan = evidence.finished, trial.path["tuning"]  # the study may have a newer one
        whole = any(path.key == trial.path.key for path in finished)
        if evidence.status[plan.id] != "kept":
            evidence.mark(plan, "kept" if whole else "dropped")
        if not whole:
            self._trainer.discard(trial.path)
        elif len(finished) > _KEPT:
            kept = {path.key for path in varied(finished, _KEPT)}
            for path in finished:
                if path.key not in kept and path["tuning"].name == plan.name:
                    self._trainer.discard(path)
        if finished:
            self._evaluator.announce()
            self._why_stop = self._verdict()

    def _verdict(self) -> str | None:
        if self._count >= 8 + self._scheduler.jobs and not self._race.beats_a_constant():
            return "no pipeline does clearly better than a constant"
        if self._scheduler.stalled(self._race.blend_loss(), self._count):
            return "its later trials did not improve the blend"
        return None
