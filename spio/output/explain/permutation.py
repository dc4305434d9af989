"""Permutation importance: how much worse the score gets when a column is shuffled."""

import math
import time
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from spio.harness.metrics import Metric
from spio.output.explain.effects import Effect, effect_of
from spio.runtime.model import Model
from spio.runtime.pipeline import Labels, owners
from spio.runtime.related.declaration import name_of
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor

_SENT_ROWS = 5_000
_SENT_CELLS = 2_000_000
_ENOUGH_ROWS = 100
_BLOCKS = 5
_EFFECTS = 6
LONGEST = 3_600.0  # seconds, after which a plan is taken to hang


class NotMeasured(Exception):
    """Importance could not be had; the message says why."""


@dataclass(frozen=True)
class Importance:
    table: pd.DataFrame  # column, importance, spread; the most important first
    where: str  # the rows and the model behind the figures, in words
    effects: tuple[Effect, ...] = ()  # of the leading columns


def permutation_importance(
    model: Model,
    X: pd.DataFrame,
    labels: Labels,
    metric: Metric,
    *,
    seed: int,
    threads: int,
    where: str,
    seconds: float | None = None,
) -> Importance:
    """In the metric's own units, and positive where the column helps.

    `where` describes the rows, and follows their number: "120 " + "rows of test.csv".
    """
    deadline = time.monotonic() + (LONGEST if seconds is None else seconds)
    count = min(_SENT_ROWS, max(500, _SENT_CELLS // X.shape[1]))
    sent = np.random.default_rng(seed).permutation(len(X))[:count]
    shuffled = _shuffled(model, X.iloc[sent], seed, threads, seconds)
    rows = sent[shuffled["rows"]]
    if len(rows) < min(_ENOUGH_ROWS, len(X)):
        raise NotMeasured("there was not enough time")
    scorer = _Worsening(metric, labels, rows, shuffled["predictions"], model, deadline)
    drops = scorer.drops(np.arange(len(rows)))
    if not np.isfinite(drops).any():
        raise NotMeasured(f"{metric.name} is not defined on these rows")
    measured = pd.DataFrame(
        {"importance": drops, "spread": scorer.spreads()}, index=shuffled["columns"]
    )
    table = (
        pd.DataFrame({"column": X.columns.map(name_of)})
        .iloc[np.unique(owners(X.columns))]
        .join(measured)
    )
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    moved = dict(zip(shuffled["columns"], shuffled["predictions"][1:], strict=True))
    places = {name_of(name): at for at, name in enumerate(X.columns)}
    leading = (places[name] for name in table["column"][table["importance"] > 0])
    donors, before = sent[shuffled["donors"]], shuffled["predictions"][0]
    effects = (effect_of(X.iloc[donors, at], before, moved[at]) for at in leading)
    shown = tuple(islice(filter(None, effects), _EFFECTS))
    return Importance(table, f"{len(np.unique(rows)):,} {where}", shown)


def sensitivity(model: Model, X: pd.DataFrame) -> pd.Series:
    """How far shuffling each column moves the predictions, squared. It needs no labels."""
    shuffled = _shuffled(model, X, 0, 1, None)
    moves = (shuffled["predictions"][1:] - shuffled["predictions"][0]) ** 2
    names = X.columns[shuffled["columns"]].map(name_of)
    return pd.Series(moves.reshape(len(moves), -1).mean(axis=1), names)


def _shuffled(
    model: Model, X: pd.DataFrame, seed: int, threads: int, seconds: float | None
) -> dict[str, Any]:
    arguments = {"model": model, "X": model.embedded(X), "seed": seed, "threads": threads}
    job = Job(
        "spio.output.explain.shuffling:shuffled_predictions",
        {**arguments, "seconds": None if seconds is None else 0.7 * seconds},
        seconds=0.9 * (LONGEST if seconds is None else seconds),
        confined=model.generated,
    )
    with LocalExecutor(1) as workers:
        outcome = workers.run(job)
    if isinstance(outcome, Stopped):
        late = outcome.cause == "timeout"
        raise NotMeasured("there was not enough time" if late else outcome.reason)
    return dict(outcome.value)


@dataclass(frozen=True)
class _Worsening:
    metric: Metric
    labels: Labels
    rows: np.ndarray
    predictions: np.ndarray  # as they are, then with each column shuffled
    model: Model
    deadline: float

    def drops(self, part: np.ndarray) -> np.ndarray:
        rows, scores = self.rows[part], []
        weights = None if self.labels.weights is None else self.labels.weights[rows]
        for values in self.predictions:
            if time.monotonic() > self.deadline:
                raise NotMeasured("there was not enough time")
            y, factors = self.labels.y[rows], self.model.class_factors
            scores.append(self.metric.score(y, values[part], weights, factors))
        change = np.array(scores[1:]) - scores[0]
        return (-change if self.metric.higher_is_better else change) + 0.0  # never -0.0

    def spreads(self) -> np.ndarray:
        """Standard errors by the jackknife. A row's repeats stay in one block."""
        block = np.unique(self.rows, return_inverse=True)[1] % _BLOCKS
        try:
            parts = np.array([self.drops(np.flatnonzero(block != at)) for at in range(_BLOCKS)])
        except NotMeasured:
            return np.full(len(self.predictions) - 1, math.nan)
        return parts.std(axis=0) * math.sqrt(_BLOCKS - 1)
