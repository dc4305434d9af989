"""Searches for groups of rows, by up to four columns, in which a quick model errs alike."""

from typing import Any

import numpy as np
import pandas as pd

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted, numbered
from .levels import Levels, shrunk_means
from .residuals import residuals, tree_inputs
from .ridge import out_of_fold, ridge

COLUMNS: list[str] = []  # to cross
COVARIATES: list[str] = []  # for the quick model
# On three of four tables, 30 groups did a little better than 12. On all, 3 means beat none.
COUNT = 24
MEANS = 3
BEAM = 6


class Crosses(CrossFitted):
    """Gives the effect of all those groups together, and the target's mean in the strongest."""

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        targets, weights, splits = self.own_targets(y)[:, :3], self.weights(len(X)), self.splits()
        inputs, labels = tree_inputs(X[COVARIATES])
        left = [residuals(inputs[fit], labels, targets[fit], weights[fit]) for fit, _ in splits]
        sample = slice(None, None, len(X) // 20_000 + 1)
        self.keys_ = search(X[COLUMNS].iloc[sample], left[-1][sample])
        self.levels_ = Levels(X, self.keys_)
        codes = self.levels_.codes(X)
        matrix, codes = self.levels_.one_hot(codes, len(X)), codes[:MEANS]
        slopes = ridge(matrix, left, weights, splits, 4.0, 15)
        means = np.zeros((len(codes), *targets.shape))
        for fit, held in splits:
            centred = targets[fit] - targets[fit].mean(axis=0)
            self.means_ = [shrunk_means(c[fit], centred, weights[fit], c.max() + 2) for c in codes]
            for index, table in enumerate(self.means_):
                means[index, held] = table[codes[index][held]]
        self.slopes_ = slopes[-1].copy()
        return self.named(X, out_of_fold(matrix, slopes, splits), list(means))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        codes = self.levels_.codes(X)
        means = [table[c] for table, c in zip(self.means_, codes, strict=False)]
        return self.named(X, self.levels_.one_hot(codes, len(X)) @ self.slopes_, means)

    def named(self, X: pd.DataFrame, effects: np.ndarray, means: list) -> pd.DataFrame:
        new = numbered("groups' effect", effects)
        for key, values in zip(self.keys_, means, strict=False):
            new |= numbered(f"{' & '.join(key)} target mean", values)
        return with_columns(X, new)


def search(X: pd.DataFrame, errors: np.ndarray) -> list[list[str]]:
    """Grows the best keys by a column at a time, then takes in turn those that explain most."""
    singles = {(name,): pd.factorize(X[name], use_na_sentinel=False)[0] for name in X}
    codes, beam = dict(singles), list(singles)
    gains = {key: explained(code, errors)[0] for key, code in codes.items()}
    for _ in range(3):
        grown = []
        for key in sorted(beam, key=lambda key: -gains[key])[:BEAM]:
            for (name,), other in singles.items():
                if (cross := tuple(sorted({*key, name}))) not in codes:
                    codes[cross] = pd.factorize(codes[key] * (other.max() + 1) + other)[0]
                    gains[cross] = explained(codes[cross], errors)[0]
                    if codes[cross].max() > 1.02 * codes[key].max():
                        grown.append(cross)
        beam = grown
    shortlist = sorted(gains, key=lambda key: -gains[key])[: 3 * COUNT]
    chosen: list[list[str]] = []
    while shortlist and len(chosen) < COUNT:
        # A key seldom gains from others being taken, so only the leader's gain is kept fresh.
        best = max(shortlist, key=gains.__getitem__)
        gains[best], fitted = explained(codes[best], errors)
        if gains[best] >= max(map(gains.__getitem__, shortlist)):
            if chosen and gains[best] <= 0:
                break
            errors = errors - 0.5 * fitted
            chosen.append(list(best))
            shortlist.remove(best)
    return chosen


def explained(codes: np.ndarray, errors: np.ndarray) -> tuple[float, np.ndarray]:
    """How much squared error the mean of each row's fellows would remove, and those means."""
    sums = np.column_stack([np.bincount(codes, error)[codes] for error in errors.T])
    fellows = (sums - errors) / (np.bincount(codes)[codes, None] + 2)
    agreement, size = np.vdot(fellows, errors), np.vdot(fellows, fellows) + 1e-12
    share = np.clip(agreement / size, 0, 1.5)
    return float(share * agreement), share * fellows


def build(task: Any) -> Crosses:
    return Crosses(task)
