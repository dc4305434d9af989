"""Holds the validation labels, and turns out-of-fold predictions into numbers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spio.core.task import Table
from spio.harness.folds import Folds
from spio.harness.metrics import Metric

Factors = tuple[float, ...]


@dataclass(frozen=True)
class Gain:
    """How much lower one set of predictions' loss is than another's, as shares of the other's."""

    mean: float
    noise: float  # the standard error of `mean`


@dataclass(frozen=True)
class Scorer:
    """The validation rows of some folds, each row once."""

    metric: Metric
    positions: np.ndarray  # in the table, ascending
    y: np.ndarray
    weights: np.ndarray | None
    clusters: np.ndarray  # rows of one group are not independent evidence
    _places: np.ndarray  # of each fold's rows, end to end, among `positions`

    @classmethod
    def of(cls, table: Table, folds: Folds, chosen: Sequence[int], metric: Metric) -> "Scorer":
        held = np.concatenate([folds.splits[fold][1] for fold in chosen])
        positions, places = np.unique(held, return_inverse=True)
        weights = None if table.weights is None else table.weights[positions]
        if weights is not None and not weights.sum() > 0:
            weights = None
        groups = positions if table.groups is None else table.groups[positions]
        clusters = np.unique(groups, return_inverse=True)[1]
        return cls(metric, positions, table.y[positions], weights, clusters, places)

    def pool(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """One prediction a row; with repeated folds, the mean of a row's."""
        stacked = np.concatenate(by_fold)
        counts = np.bincount(self._places)
        total = np.zeros((len(counts), *stacked.shape[1:]))
        np.add.at(total, self._places, stacked)
        return total / (counts if total.ndim == 1 else counts[:, None])

    def loss(self, predictions: np.ndarray, factors: Sequence[float] | None = None) -> float:
        loss = self.metric.loss(self.y, predictions, self.weights, factors)
        return loss if math.isfinite(loss) else math.inf

    def class_factors(self, predictions: np.ndarray) -> tuple[float, ...] | None:
        """The best decision threshold, for the metrics that have one."""
        if not self.metric.needs_labels:
            return None
        return best_factors(predictions, lambda factors: self.loss(predictions, factors))

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def linear_terms(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's residual, or its true class's probability. A blend's are its members' mean."""
        if predictions.ndim == 2:
            return predictions[np.arange(len(self.y)), self.y]
        if self.metric.name == "rmsle":
            return (np.maximum(predictions, 0) + 1) / (self.y + 1)
        return predictions - self.y

    def row_losses(self, terms: np.ndarray) -> np.ndarray:
        """Each row's log loss, or squared or absolute error.

        Decisions rest on this rather than on ROC AUC or accuracy: it uses every row's whole
        prediction, so it is far less noisy, and it has a standard error.
        """
        if self.y.dtype.kind != "f":
            return -np.log(terms + 1e-4)
        if self.metric.name == "rmsle":
            return np.log(terms) ** 2
        return np.abs(terms) if self.metric.name == "mae" else terms * terms

    def smooth_loss(self, predictions: np.ndarray) -> float:
        return float(
            np.average(self.row_losses(self.linear_terms(predictions)), weights=self.weights)
        )

    def gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        before, after = (
            self.row_losses(self.linear_terms(predictions)) for predictions in (old, new)
        )
        share = self.row_weights / self.row_weights.sum()
        mean = share @ (before - after)
        noise = np.sqrt(np.sum(np.bincount(self.clusters, share * (before - after - mean)) ** 2))
        scale = max(abs(share @ before), 1e-300)
        return Gain(float(mean / scale), float(noise / scale))

    def metric_gain(
        self, new: np.ndarray, old: np.ndarray, *, factors: Sequence[Factors | None] = ()
    ) -> Gain:
        """By the user's metric, whose error is its distance from the right answers' score.

        Each decides by its own `factors`, or else by the best for these rows.
        """
        factors = factors or [self.class_factors(each) for each in (new, old)]
        truth = self.y if new.ndim == 1 else np.eye(new.shape[1])[self.y]
        options = [*zip((new, old), factors, strict=True), (truth, None)]

        def share(rows: np.ndarray) -> float:
            after, before, best = (self._score(rows, *option) for option in options)
            return (before - after) / (before - best) if before != best else 0.0

        return Gain(share(np.arange(len(self.y))), self._jackknife(share))

    def spread(self, predictions: np.ndarray, factors: Sequence[float] | None = None) -> float:
        """The score's standard error."""
        return self._jackknife(lambda rows: self._score(rows, predictions, factors))

    def _score(
        self, rows: np.ndarray, predictions: np.ndarray, factors: Sequence[float] | None
    ) -> float:
        weights = None if self.weights is None else self.weights[rows]
        return self.metric.score(self.y[rows], predictions[rows], weights, factors)

    def _jackknife(self, measure: Callable[[np.ndarray], float]) -> float:
        """A standard error, from leaving out each of twenty random blocks of rows."""
        count = self.clusters.max() + 1
        blocks = (np.random.default_rng(0).permutation(count) % 20)[self.clusters]
        values = [measure(blocks != block) for block in np.unique(blocks) if count > 1]
        values = [value for value in values if math.isfinite(value)]
        return float(np.std(values) * np.sqrt(len(values) - 1)) if values else 0.0


def best_factors(proba: np.ndarray, loss: Callable[[Factors], float]) -> Factors:
    """What to multiply the probabilities by before taking the largest.

    Two classes get a threshold t, as factors (t, 1 - t). More get one number, the power of their
    frequencies to divide by, since a factor each would fit the noise of the rare ones.
    """
    if proba.shape[1] == 2:
        spaced = np.quantile(proba[:, 1], np.linspace(0.005, 0.995, 40))
        cuts = np.unique(np.r_[np.arange(2, 49) / 50, spaced.clip(1e-6, 1 - 1e-6)])
        options, plain = np.column_stack([cuts, 1 - cuts]), int(np.abs(cuts - 0.5).argmin())
    else:
        options, plain = (
            np.maximum(proba.mean(axis=0), 1e-6) ** -np.linspace(0, 1.2, 13)[:, None],
            0,
        )
    losses = np.array([loss(tuple(option)) for option in options])
    # The middle of a broad dip is a safer cut than the bottom of a narrow one.
    window = np.hanning(9 if proba.shape[1] == 2 else 5)[1:-1]
    padded = np.pad(losses, len(window) // 2, mode="edge")
    best = int(np.convolve(padded, window, mode="valid").argmin())
    return tuple(options[best if losses[best] < losses[plain] else plain].tolist())
