"""What a classifier decides: precision, recall and calibration, at its threshold or at another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from spio.output import curves
from spio.runtime.phrases import listed, quoted


@dataclass(frozen=True)
class Decisions:
    classes: Sequence[str]
    actual: np.ndarray  # class numbers
    decided: np.ndarray
    proba: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_oof(cls, oof: pd.DataFrame, classes: Sequence[str]) -> Self:
        names = pd.Index(classes, dtype="str")
        actual, decided = (
            names.get_indexer(oof[c].astype("str")) for c in ("actual", "prediction")
        )
        weights = oof["weight"].to_numpy(float) if "weight" in oof else np.ones(len(oof))
        return cls(
            classes, actual, decided, oof[[f"p_{c}" for c in classes]].to_numpy(float), weights
        )

    def facts(self, threshold: float | None) -> dict[str, Any]:
        """Of the positive class, or else the means over the classes that occur."""
        count, right = len(self.classes), self.weights * (self.actual == self.decided)
        hits, present = (np.bincount(self.actual, w, count) for w in (right, self.weights))
        called = np.bincount(self.decided, self.weights, count)
        precision, recall = (hits / np.where(n > 0, n, np.nan) for n in (called, present))
        found = [precision[1], recall[1]]
        if count > 2:
            found = [np.nan_to_num(each[present > 0]).mean() for each in (precision, recall)]
        stated, observed, rows = self.calibration().T
        return {
            "threshold": threshold,
            "precision": None if math.isnan(found[0]) else float(found[0]),
            "recall": None if math.isnan(found[1]) else float(found[1]),
            "calibration_error": float(np.average(np.abs(stated - observed), weights=rows)),
            "never_predicted": [
                self.classes[at] for at in np.flatnonzero((called == 0) & (present > 0)).tolist()
            ],
        }

    def calibration(self) -> np.ndarray:
        """Of the positive class's probability, or else of the likeliest class's."""
        if len(self.classes) == 2:
            return curves.calibration(self.actual == 1, self.proba[:, 1], self.weights)
        right = self.actual == self.proba.argmax(axis=1)
        return curves.calibration(right, self.proba.max(axis=1), self.weights)

    def by_threshold(self, thresholds: Sequence[float] | np.ndarray) -> pd.DataFrame:
        """Rows whose probability is at or above a threshold are decided positive."""
        order = np.argsort(-self.proba[:, 1], kind="stable")
        rows = np.searchsorted(-self.proba[order, 1], -np.asarray(thresholds), side="right")
        called = np.r_[0.0, np.cumsum(self.weights[order])]
        hits = np.r_[0.0, np.cumsum((self.weights * (self.actual == 1))[order])]
        frame = pd.DataFrame({"threshold": thresholds, "rows": rows})
        with np.errstate(invalid="ignore"):
            return frame.assign(
                precision=hits[rows] / called[rows],
                recall=hits[rows] / hits[-1],
                f1=2 * hits[rows] / (called[rows] + hits[-1]),
                flagged=called[rows] / called[-1],
            )

    def meeting(self, wish: str, least: float) -> float | None:
        """Of the thresholds with so much precision or recall, the one with most of the other."""
        scores = np.unique(self.proba[:, 1])
        table = self.by_threshold(scores)
        other = "recall" if wish == "precision" else "precision"
        enough = table[table[wish] >= least - 1e-12].sort_values([other, wish], kind="stable")
        if enough.empty:
            return None
        at = int(enough.index[-1])
        # The shortest number that decides every row alike.
        rounded = (math.floor(scores[at] * 10**n) / 10**n for n in range(2, 16))
        below = scores[at - 1] if at else -1.0
        return next((cut for cut in rounded if below < cut <= scores[at]), float(scores[at]))


def threshold_of(factors: Sequence[float] | None, classes: Sequence[str]) -> float | None:
    """From a model's `class_factors`. None unless there are two classes."""
    if len(classes) != 2:
        return None
    return factors[0] / (factors[0] + factors[1]) if factors else 0.5


def in_words(facts: Mapping[str, Any], classes: Sequence[str]) -> list[str]:
    precision, recall = (
        "undefined" if facts[key] is None else f"{facts[key]:.1%}"
        for key in ("precision", "recall")
    )
    opening = "Averaged over the classes, precision is"
    if facts["threshold"] is not None:
        opening = f"At the threshold {facts['threshold']:.3g}, {quoted(classes[1])} has precision"
    return [
        f"{opening} {precision} and recall {recall}.",
        f"Calibration: probabilities are off by {100 * facts['calibration_error']:.1f} points in "
        "100, on average.",
    ]


def never_predicted(facts: Mapping[str, Any]) -> list[str]:
    """A warning, if there is such a class."""
    if not (names := facts["never_predicted"]):
        return []
    advice = "Choose another with `spio threshold`, or use the probabilities."
    if facts["threshold"] is None:
        return [
            f"The model never predicts {listed(names, 10)} on these rows. "
            "metric=balanced_accuracy decides for rare classes more often."
        ]
    return [f"The model never predicts {quoted(names[0])} at its threshold. {advice}"]
