"""Races one module's plans fold by fold, drops the losers early, and gives each a verdict."""

from collections.abc import Iterable, Sequence

import numpy as np

from spio.core.evidence import Failed, Outcome, Scored, Status
from spio.core.journal import Journal
from spio.core.plan import MODULES, Plan, PlanPath, module_of
from spio.core.settings import Settings
from spio.ensembles.spio_e import combine
from spio.harness.evaluator import Evaluator
from spio.harness.scorer import Gain
from spio.harness.trainer import Need
from spio.search.optimizer import MOST_CANDIDATES, best_blend, varied
from spio.search.result import no_model
from spio.search.scheduler import Scheduler
from spio.search.tune import tune
from spio.validators.gate import Gate

# In standard errors of the paired difference. Conventional values; no others were measured.
_BEYOND_NOISE = 1.0  # by which a prefix must beat the one that it would replace
_CLEAR = 3.0  # that end a race early
_BEHIND = 0.5  # by which a model may trail on the first folds
_NEWCOMER = 0.15  # the weight at which a model is tried in the blend


class Race:
    def __init__(
        self,
        evaluator: Evaluator,
        scheduler: Scheduler,
        gate: Gate,
        settings: Settings,
        journal: Journal,
    ) -> None:
        self.evaluator, self._evidence, self._folds = evaluator, evaluator.evidence, evaluator.folds
        self._scheduler, self.gate = scheduler, gate
        self._settings, self._journal = settings, journal
        self._baseline = self._evidence.base
        self._blend: tuple[list[str], list[tuple[PlanPath, float]]] = [], []

    def baseline(self) -> None:
        """One fold of the all-baseline path, however short the time: then there is a model."""
        self._journal.append("stage", round=self._scheduler.round, module="baseline")
        with self._scheduler.vital():
            self._queue((self._baseline, fold) for fold in self._folds.race[:2])
            (outcome,) = self.evaluator.measure([self._baseline], self._folds.race[:1])
        if isinstance(outcome, Failed):
            raise no_model(outcome)
        for plan in self._baseline.plans:
            self._evidence.mark(plan, "kept")

    def fall_back(self) -> None:
        """For when the gate has left no finished path."""
        with self._scheduler.vital():
            self.evaluator.measure([self._baseline], self._folds.race[:1])
        self.evaluator.measure([self._baseline], self._folds.core)

    def run(self, plans: Sequence[Plan]) -> list[Outcome]:
        """Measure plans of one module as far as they deserve."""
        module, paths = plans[0].module, [self._evidence.path_for(plan) for plan in plans]
        for path in paths:
            self._evidence.add(path["tuning"])
        if module in MODULES[:2]:
            return self._prefixes(plans, paths)
        if module == "model_selection":
            return self._models(plans, paths)
        tuned: dict[str, PlanPath] = {}
        outcomes: dict[str, Outcome] = {}
        for plan, path in zip(plans, paths, strict=True):
            self._queue((other, fold) for other in tuned.values() for fold in self._folds.core)
            found = tune(self.evaluator, self._scheduler, path, self._settings.seed)
            if isinstance(found, Failed):
                outcomes[plan.id] = self.verdict(plan, found)
            else:
                tuned[plan.id] = found
        if raced := [plan for plan in plans if plan.id in tuned]:
            results = self._models(raced, [tuned[plan.id] for plan in raced])
            outcomes |= {plan.id: outcome for plan, outcome in zip(raced, results, strict=True)}
        return [outcomes[plan.id] for plan in plans]

    def check(self, paths: Sequence[PlanPath]) -> list[Failed]:
        """Put paths through the gate. Gives those that it turns away, which are then ruled out."""
        self.evaluator.trainer.make_room()  # or its seconds would pass while it waits for a worker
        with self._scheduler.checking(paths) as seconds:
            verdicts = self.gate.check(paths, seconds)
        failures = []
        for path in paths:
            if rejection := verdicts[path.key]:
                cause = "rejected" if rejection.checked else "unchecked"
                failures.append(Failed(path, rejection.step, rejection.reason, cause))
                if path.key not in self._evidence.rejected:
                    self._evidence.reject(path, path[rejection.step] if rejection.checked else None)
                    self._journal.warn(
                        f"The pipeline {path.label} was left out. {rejection.reason}"
                    )
        return failures

    def withdraw(self, plan: Plan, failed: Failed) -> None:
        """Record a plan that its own agent kept out of the race."""
        self.verdict(plan, failed)
        if not failed.blameless:
            failed.report(self._journal)

    def blend(self) -> list[tuple[PlanPath, float]]:
        """The members and weights that the finished paths would give now."""
        paths = varied(self._rivals() or self._evidence.finished)[:MOST_CANDIDATES]
        if (keys := [path.key for path in paths]) != self._blend[0]:
            self._blend = keys, best_blend(self.evaluator, paths, self._folds.core)
        return self._blend[1]

    def blend_loss(self) -> float:
        core = self._folds.core
        return self.evaluator.scorer(core).smooth_loss(self._blended(core))

    def beats_a_constant(self) -> bool:
        blended = self._blended(self._folds.core)
        constant = self.evaluator.trainer.constant(len(blended))
        gain = self.evaluator.scorer(self._folds.core).gain(blended, constant)
        return gain.mean > 2 * gain.noise

    def promising(self, path: PlanPath, folds: Sequence[int]) -> bool:
        """Whether, going by these folds, it might lead or might improve the blend."""
        if not (rivals := self._rivals()):
            return True
        gains = [self.evaluator.gain(path, rivals[0], folds)]
        if self._settings.optimizer.name == "e":
            blend = self._blended(folds)
            joined = combine([blend, self.evaluator.oof(path, folds)], [1 - _NEWCOMER, _NEWCOMER])
            gains.append(self.evaluator.scorer(folds).gain(joined, blend))
        return any(gain.mean > -_BEHIND * gain.noise for gain in gains)

    def _rivals(self) -> list[PlanPath]:
        """A path on which the metric raises cannot be chosen, so it is nobody's rival."""
        finished, score_of = self._evidence.finished, self._evidence.score_of
        return [p for p in finished if (s := score_of(p)) and s.loss < np.inf]

    def _blended(self, folds: Sequence[int]) -> np.ndarray:
        paths, weights = zip(*self.blend(), strict=True)
        return combine([self.evaluator.oof(path, folds) for path in paths], weights)

    def _prefixes(self, plans: Sequence[Plan], paths: Sequence[PlanPath]) -> list[Outcome]:
        """The baseline model is the cheap learner that judges plans with no judge of their own."""
        base, alive = plans[0].judge or self._evidence.base, list(paths)
        outcomes: dict[str, Outcome] = {}
        gains: dict[str, Gain] = {}
        presumed = {path.key for plan, path in zip(plans, paths, strict=True) if plan.presumed}
        for folds in self._folds.rungs(self._folds.race):
            self._queue((path, fold) for fold in self._folds.race for path in (base, *alive))
            *measured, rival = self.evaluator.measure([*alive, base], folds)
            outcomes |= {outcome.path.key: outcome for outcome in measured}
            alive = [
                o.path for o in measured if isinstance(o, Scored) and isinstance(rival, Scored)
            ]
            gains |= {path.key: self.evaluator.gain(path, base, folds) for path in alive}
            doubt = {key: _BEHIND * gains[key].noise for key in presumed & gains.keys()}
            alive = [path for path in alive if gains[path.key].mean > -doubt.get(path.key, 0)]
            if not alive or any(gains[p.key].mean > _CLEAR * gains[p.key].noise for p in alive):
                break
        self._queue()
        bars = {key: _BEYOND_NOISE * gains[key].noise for key in gains.keys() - presumed}
        winners = [path for path in alive if gains[path.key].mean > bars.get(path.key, 0)]
        leaders = sorted(winners, key=lambda path: -gains[path.key].mean)
        if plans[0].judge and winners:  # they become paths of that model, and never the base
            self._models([path["model_selection"] for path in winners], winners)
            leaders = []
        for path in leaders:
            # Everything later builds on the winner, so others' code is checked before it leads.
            failures = [] if path.builtin else self.check([path])
            if failures and module_of(failures[0].step) in MODULES[:2]:
                outcomes[path.key] = failures[0]
            elif not path.generated or self._raw_columns(path) >= self._raw_columns(base):
                self._evidence.lead(path)
                break
        return [
            self.verdict(plan, outcomes[path.key], path in winners, gains.get(path.key))
            for plan, path in zip(plans, paths, strict=True)
        ]

    def _raw_columns(self, path: PlanPath) -> set[tuple[str, str]]:
        """The text and date columns that preprocessing passes on, which built-in features need."""
        scored, kinds = self._evidence.score_of(path), self.evaluator.trainer.task.columns
        return {
            (name, facts["dtype"])
            for name, facts in (scored.outputs["preprocessing"].items() if scored else ())
            if kinds.get(name) in ("text", "identifier", "date")
            or (kinds.get(name) == "categorical" and facts["distinct"] > 15)
        }

    def _models(self, plans: Sequence[Plan], paths: Sequence[PlanPath]) -> list[Outcome]:
        """A path goes on to all the core folds if it might lead, or might improve the blend."""
        evaluator, evidence, core = self.evaluator, self._evidence, self._folds.core
        if evidence.leader not in evidence.finished:
            self._queue((path, core[0]) for path in paths)
            evaluator.measure([evidence.base], core)
        rivals, alive = self._rivals(), list(paths)
        outcomes: dict[str, Outcome] = {}
        for folds in self._folds.rungs(core):
            alive = self._affordable(alive) if outcomes else alive
            self._queue((path, fold) for path in alive for fold in core)
            outcomes |= {outcome.path.key: outcome for outcome in evaluator.measure(alive, folds)}
            alive = [path for path in alive if isinstance(outcomes[path.key], Scored)]
            if folds != core:
                alive = [path for path in alive if self.promising(path, folds)]
        self._queue()
        results = []
        for plan, path in zip(plans, paths, strict=True):
            outcome, gain = outcomes[path.key], None
            if rivals and isinstance(outcome, Scored):
                gain = evaluator.gain(path, rivals[0], [k for k in core if k in outcome.losses])
            results.append(self.verdict(plan, outcome, path in alive, gain))
        return results

    def _affordable(self, paths: Sequence[PlanPath]) -> list[PlanPath]:
        """Half a path is worth nothing, so go on only with those that can be finished."""
        chosen, total = [], 0.0
        for path in paths:
            cost = self.evaluator.trainer.costs.of(path, self._folds.core)
            if not cost or self._scheduler.affords(total + cost):
                chosen.append(path)
                total += cost
        return chosen

    def verdict(
        self, plan: Plan, outcome: Outcome, kept: bool = False, gain: Gain | None = None
    ) -> Outcome:
        status: Status = "kept" if kept else "dropped"
        if isinstance(outcome, Failed):
            gated = outcome.cause in ("rejected", "unchecked")
            status = "rejected" if gated else "skipped" if outcome.blameless else "failed"
        self._evidence.mark(plan, status, *((gain.mean, gain.noise) if gain else ()))
        for other in self._evidence.path_for(plan).plans:  # copied or mended for this plan's sake
            if not other.baseline and self._evidence.status[other.id] == "proposed":
                self._evidence.mark(other, status)
        return outcome

    def _queue(self, needs: Iterable[Need] = ()) -> None:
        self.evaluator.trainer.queue(self._scheduler.idle_work(needs))
