"""Measures paths, and enters what it finds in the evidence."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from spio.core.evidence import Evidence, Failed, Outcome, Scored
from spio.core.journal import Journal
from spio.core.plan import PlanPath
from spio.harness.folds import first_of
from spio.harness.scorer import Gain, Scorer
from spio.harness.trainer import Trainer
from spio.runtime.errors import InputError


class Evaluator:
    """Decisions read only the folds that were asked for with `measure`.

    Idle workers run ahead on others, but what they finish stays unseen until it is asked for, so
    a race's outcome does not depend on the number of workers or on their timing.
    """

    def __init__(self, trainer: Trainer, evidence: Evidence, journal: Journal) -> None:
        self.trainer, self.folds, self.evidence = trainer, trainer.folds, evidence
        self._journal = journal
        self._scorers: dict[tuple[int, ...], Scorer] = {}
        self._oof: dict[tuple[str, tuple[int, ...]], np.ndarray] = {}
        self._losses: dict[tuple[str, tuple[int, ...]], float] = {}
        self._announced: tuple[str, bool] | None = None
        self._lowest = math.inf  # of the losses announced for all the core folds

    def check_metric(self) -> None:
        """A metric that raises on a constant and on the right answers alike is itself at fault."""
        table, metric, classes = self.trainer.table, self.trainer.metric, self.trainer.task.classes
        rows = slice(None, None, len(table) // 20_000 + 1)
        y, weights = table.y[rows], None if table.weights is None else table.weights[rows]
        if error := metric.error(y, self.trainer.constant(len(y)), weights):
            right = np.eye(len(classes))[y] if classes else y
            if metric.error(y, right, weights):
                raise InputError(error)

    def measure(self, paths: Sequence[PlanPath], folds: Sequence[int]) -> list[Outcome]:
        """Train the paths on these folds. One that time cut short fails with cause "budget"."""
        for path in paths:
            self.evidence.add(path["tuning"])
        firsts = [(path, folds[0]) for path in paths]
        self.trainer.train([*firsts, *((path, fold) for path in paths for fold in folds[1:])])
        outcomes = [self.observe(path, folds) for path in paths]
        self.announce()
        return outcomes

    def observe(self, path: PlanPath, folds: Iterable[int]) -> Outcome:
        """Take those of these folds that are trained into the evidence."""
        if failed := self.trainer.failure(path):
            self.evidence.record(failed)
            return failed
        earlier, wanted = self.evidence.score_of(path), set(folds)
        losses = dict(earlier.losses) if earlier else {}
        for fold in sorted(wanted - losses.keys()):
            if self.trainer.has(path, fold):
                losses[fold] = self.trainer.loss(self.trainer.trained[path.key, fold], fold)
        if losses:
            scored = self._scored(earlier.path if earlier else path, losses)
            if not math.isfinite(scored.loss) and (
                failed := self._unscorable(path, sorted(losses))
            ):
                return failed
            self.evidence.record(scored)
            if losses.keys() >= wanted:
                return replace(scored, path=path)
        return Failed(path, "model_selection", "Time ran out before it was measured.", "budget")

    def scorer(self, folds: Sequence[int]) -> Scorer:
        key, trainer = tuple(folds), self.trainer
        if key not in self._scorers:
            self._scorers[key] = Scorer.of(trainer.table, self.folds, key, trainer.metric)
        return self._scorers[key]

    def oof(self, path: PlanPath, folds: Sequence[int]) -> np.ndarray:
        """The path's out-of-fold predictions, for the rows of `scorer(folds)`."""
        key = path.key, tuple(folds)
        if key not in self._oof:
            parts = [self.trainer.trained[path.key, fold].predictions for fold in folds]
            self._oof[key] = self.scorer(folds).pool(parts)
        return self._oof[key]

    def loss(self, path: PlanPath, folds: Sequence[int]) -> float:
        """By the user's metric, with the best threshold if it has one."""
        if (key := (path.key, tuple(folds))) not in self._losses:
            scorer, predictions = self.scorer(folds), self.oof(path, folds)
            self._losses[key] = scorer.loss(predictions, scorer.class_factors(predictions))
        return self._losses[key]

    def smooth_loss(self, path: PlanPath, folds: Sequence[int]) -> float:
        return self.scorer(folds).smooth_loss(self.oof(path, folds))

    def gain(self, path: PlanPath, rival: PlanPath, folds: Sequence[int]) -> Gain:
        return self.scorer(folds).gain(self.oof(path, folds), self.oof(rival, folds))

    def _unscorable(self, path: PlanPath, folds: Sequence[int]) -> Failed | None:
        """A path fails if the user's metric raises on its predictions, but not on a constant.

        The baseline model is spared, since races need it and do not need the metric.
        """
        scorer = self.scorer(folds)
        own, constant = (
            scorer.metric.error(scorer.y, predictions, scorer.weights)
            for predictions in (self.oof(path, folds), self.trainer.constant(len(scorer.y)))
        )
        if own:
            self._journal.warn(f"Some pipelines cannot be scored: {own.splitlines()[0]}")
        if not own or constant or (path["model_selection"].baseline and not path.params):
            return None
        self.evidence.record(failed := Failed(path, "model_selection", own))
        failed.report(self._journal)
        return failed

    def _scored(self, path: PlanPath, losses: dict[int, float]) -> Scored:
        if not all(map(math.isfinite, losses.values())):  # such as ROC AUC on one class
            pooled = self.scorer(sorted(losses)).loss(self.oof(path, sorted(losses)))
            losses = {k: loss if math.isfinite(loss) else pooled for k, loss in losses.items()}
        trainer, core = self.trainer, self.folds.core
        fold = first_of(max(losses)) if first_of(max(losses)) in losses else max(losses)
        return Scored(
            path,
            losses,
            self.smooth_loss(path, core) if losses.keys() >= set(core) else None,
            trainer.costs.fold_seconds(path, 0),
            trainer.trained[path.key, fold].learnt,
            trainer.features[path.prefix_key, fold].outputs,
            trainer.trained[path.key, fold].importance,
        )

    def announce(self) -> None:
        """Tell the journal when another path is best."""
        finished = self.evidence.finished
        path = finished[0] if finished else self.evidence.base
        scored = self.evidence.score_of(path)
        if scored is None or self._announced == (path.key, bool(finished)):
            return
        folds = self.folds.core if finished else self.folds.race
        if folds := tuple(fold for fold in folds if fold in scored.losses):
            self._announced = path.key, bool(finished)
            # The leader is by log loss or squared error, and may not lead by the metric.
            if math.isfinite(loss := self.loss(path, folds)) and loss < self._lowest:
                self._lowest = loss if finished else math.inf
                score = self.trainer.metric.from_loss(loss)
                self._journal.append(
                    "best", score=score, label=path.label, path=path.key, whole=bool(finished)
                )
