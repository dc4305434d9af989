"""Ends a search: chooses paths, has them checked, spends the time left on them, makes a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from spio.core.evidence import Failed
from spio.core.journal import Journal
from spio.core.plan import PlanPath
from spio.core.settings import Settings
from spio.harness.folds import ALL_ROWS
from spio.harness.scorer import Scorer
from spio.harness.trainer import Need
from spio.runtime.embeddings import embedder, embeddings_asked
from spio.runtime.model import Model
from spio.search.leaderboard import leaderboard
from spio.search.optimizer import (
    Choice,
    choose,
    finalists,
    fitted_folds,
    out_of_fold,
    predict_seconds,
    ranked,
    stacked,
    wanted_folds,
    within_noise,
)
from spio.search.race import Race
from spio.search.result import NoModel, SearchResult, no_model
from spio.search.scheduler import Scheduler

Ranker = Callable[[Sequence[PlanPath]], Sequence[PlanPath]]


class Finalizer:
    def __init__(
        self, race: Race, scheduler: Scheduler, settings: Settings, journal: Journal, rows: int
    ) -> None:
        """Time is kept for the model to predict `rows` rows."""
        self._race, self._scheduler, self._settings = race, scheduler, settings
        self._evaluator, self._journal, self._rows = race.evaluator, journal, rows
        self._evidence, self._trainer = race.evaluator.evidence, race.evaluator.trainer
        self._finished = 0

    def forecast(self) -> None:
        """Tell the scheduler what ending now would take."""
        finished = len(self._evidence.finished)
        if finished not in (0, self._finished) and (self._rows or self._scheduler.spare):
            self._finished = finished
            self._foresee(choose(self._evaluator, self._settings, *ranked(self._evaluator)))

    def choose(self, rank: Ranker | None, mend: Callable[[Failed], None]) -> SearchResult:
        """`rank` orders the finalists within noise of the best. `mend` may add a repaired path."""
        evaluator, evidence = self._evaluator, self._evidence
        self._scheduler.begin_choosing()
        self._journal.append("stage", round=self._scheduler.round, module="selection")
        order: list[str] = []
        while True:
            if evidence.leader not in evidence.finished:
                evaluator.measure([evidence.base], evaluator.folds.core)
            self._trainer.queue([])
            paths, folds = finalists(evaluator)
            if not paths:
                if failed := self._trainer.failure(evidence.base):
                    raise no_model(failed)
                raise NoModel("Every pipeline was rejected by the checks; see journal.jsonl.")
            if rank and not order:
                order = [path.key for path in rank(within_noise(evaluator, paths, folds))]
            paths.sort(key=lambda path: order.index(path.key) if path.key in order else len(order))
            choice = choose(evaluator, self._settings, paths, folds)
            if not (failures := self._race.check(choice.paths)):
                return self.finish(choice)
            for failed in failures:
                mend(failed)
            if not evidence.finished:
                self._race.fall_back()

    def finish(self, choice: Choice) -> SearchResult:
        choice = replace(choice, fits=self._scheduler.capacity.fits)
        self._foresee(choice)
        self._scheduler.begin_final_fits()
        whole = choice.folds == self._evaluator.folds.core
        if not whole:
            self._journal.warn(
                "Time ran out before the best pipeline was fully measured, so the model may be "
                "poor and its score rough. Raise budget.seconds."
            )
        if self._scheduler.refit or choice.folds[0] < 0:
            self._fit_all_rows(choice)
        elif whole:
            self._fit_spare_folds(choice)
        self._trainer.close()
        choice = self._within_latency(choice)
        if len(choice.candidates) > 1:
            choice, gain = stacked(self._evaluator, choice, self._settings.seed)
            self._journal.append("stacking", kept=choice.stacker is not None, gain=gain)
        return self._result(choice)

    def interrupted(self) -> SearchResult:
        """The best model so far. There is no time for the gate, so an LLM's code is left out."""
        evaluator = self._evaluator
        self._trainer.close()
        for scored in self._evidence.scored:
            evaluator.observe(scored.path, evaluator.folds.core)
            if scored.path.generated:
                self._evidence.reject(scored.path)
        paths, folds = finalists(evaluator)
        if not paths:
            raise KeyboardInterrupt
        choice = choose(evaluator, self._settings, paths, folds)
        return replace(self._result(choice), interrupted=True)

    def _foresee(self, choice: Choice) -> None:
        threads = min(self._scheduler.jobs, len(choice.folds))
        seconds = predict_seconds(self._trainer, choice) * self._rows / threads
        models = embeddings_asked(plan.code for path in choice.paths for plan in path.prefix)
        seconds += self._rows * sum(embedder(name).seconds_a_text for name, _ in models.values())
        self._scheduler.foresee(seconds, self._wanted(choice))

    def _wanted(self, choice: Choice) -> list[Need]:
        """The longest first, so that the workers end together."""
        wanted = wanted_folds(self._trainer, choice)
        needs = [(path, fold) for path in choice.paths for fold in wanted[path.key]]
        return sorted(needs, key=lambda need: -self._trainer.costs.of(need[0], [need[1]]))

    def _fit_all_rows(self, choice: Choice) -> None:
        self._trainer.train([(path, ALL_ROWS) for path in choice.paths])
        if not all(self._trainer.has(path, ALL_ROWS) for path in choice.paths):
            self._journal.warn(
                "Time ran out before every chosen pipeline was fitted on all the rows, so some "
                "are averages of fits on a part of them. Raise budget.seconds."
            )

    def _fit_spare_folds(self, choice: Choice) -> None:
        """First the fits that the model wants. Then whole folds, which add rows to the score."""
        trainer, cost, needs = self._trainer, 0.0, []
        batches = [[need] for need in self._wanted(choice)]
        batches += [[(path, fold) for path in choice.paths] for fold in trainer.folds.spare]
        for batch in batches:
            new = [need for need in batch if need not in needs]
            seconds = sum(trainer.costs.of(path, [fold]) for path, fold in new)
            if self._scheduler.affords(cost + seconds, final=True):
                cost += seconds
                needs += new
        trainer.train(needs)

    def _within_latency(self, choice: Choice) -> Choice:
        """The gate has timed one fit of each path. The blend gives up fits until it passes too."""
        limit, whole = self._settings.checks.latency_ms, choice
        while limit and choice.fits > 1:
            model = self._model(choice, fitted_folds(self._trainer, choice))
            # A fifth of the limit is left for reading the row, and for noise in the timing.
            share = 0.8 * limit / self._race.gate.latency_ms(model)
            if share >= 1:
                break
            count = min(choice.fits, sum(len(member.fits) for member in model.members))
            fits = max(1, int(share * count))
            if fits < len(choice.paths):
                choice = choose(self._evaluator, self._settings, choice.paths[:fits], choice.folds)
            choice = replace(choice, fits=fits)
        if len(choice.paths) < len(whole.paths):
            self._journal.warn(
                f"To keep to checks.latency_ms, the model has {len(choice.paths)} of the "
                f"{len(whole.paths)} pipelines that were chosen."
            )
        return choice

    def _model(self, choice: Choice, folds: Mapping[str, Sequence[int]]) -> Model:
        members = zip(choice.paths, choice.weights, strict=True)
        fitted = tuple(self._trainer.member(path, folds[path.key], w) for path, w in members)
        return Model(fitted, stacker=choice.stacker)

    def _result(self, choice: Choice) -> SearchResult:
        evaluator, trainer, first = self._evaluator, self._trainer, choice.folds[0]
        spare = trainer.folds.spare if choice.folds == trainer.folds.core else ()
        folds = (*choice.folds, *(k for k in spare if all(trainer.has(p, k) for p in choice.paths)))
        scorer = evaluator.scorer(folds)
        oof = out_of_fold(evaluator, choice, folds, self._settings.seed)
        factors = scorer.class_factors(oof)
        score, spread, trivial = self._scores(scorer, oof, factors)
        fitted = fitted_folds(trainer, choice)
        model = self._model(choice, fitted)
        check_model = self._model(choice, {path.key: [first] for path in choice.paths})
        members = zip(choice.paths, choice.weights, strict=True)
        for plan in (plan for path in choice.paths for plan in path.plans):
            if self._evidence.status[plan.id] != "kept":
                self._evidence.mark(plan, "kept")
        chosen = [{"weight": w, "plans": path.ids, "path": path.key} for path, w in members]
        self._journal.append(
            "chosen", members=chosen, score=score if math.isfinite(score) else None
        )
        return SearchResult(
            model=replace(model, class_factors=factors),
            paths=choice.paths,
            score=score,
            spread=spread,
            trivial_score=trivial,
            oof=oof,
            oof_positions=scorer.positions,
            leaderboard=leaderboard(evaluator, choice),
            evidence=self._evidence,
            check_model=replace(check_model, class_factors=factors),
            check_positions=np.sort(trainer.folds.splits[first][1]),
            predict_seconds=predict_seconds(trainer, choice),
            rows_trained=self._rows_trained({k for folds in fitted.values() for k in folds}),
        )

    def _rows_trained(self, folds: set[int]) -> int:
        seen = np.full(len(self._trainer.table), ALL_ROWS in folds)
        for fold in folds - {ALL_ROWS}:
            seen[self._trainer.folds.splits[fold][0]] = True
        return int(seen.sum())

    def _scores(
        self, scorer: Scorer, oof: np.ndarray, factors: Sequence[float] | None
    ) -> tuple[float, float, float]:
        """The score, its standard error and a constant's score. Warns if the lead may be chance."""
        metric, constant = scorer.metric, self._trainer.constant(len(oof))
        score, spread = (
            metric.score(scorer.y, oof, scorer.weights, factors),
            scorer.spread(oof, factors),
        )
        trivial = metric.score(scorer.y, constant, scorer.weights, scorer.class_factors(constant))
        lead, gain = metric.from_loss(trivial) - metric.from_loss(score), scorer.gain(oof, constant)
        if not math.isfinite(score):
            self._journal.warn(f"{metric.name} is undefined on the validation rows.")
        elif lead <= 0 or (lead <= 2 * spread and gain.mean <= 2 * gain.noise):
            self._journal.warn(
                f"The model is no better than a constant, allowing for chance: its {metric.name} "
                f"is {score:.4g} against {trivial:.4g}. The columns may say nothing of the target, "
                "or the rows be too few to show it."
            )
        return score, spread, trivial
