"""A linear model over all words, list items, categories and quantities, as a feature.

It adds up many small effects, on each of which trees would have to spend a split.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted, numbered
from .items import items_in
from .levels import Levels
from .moments import moments
from .ridge import out_of_fold, ridge
from .tokens import TfIdf

LABELS: list[str] = []
QUANTITIES: list[str] = []
TEXTS: list[str] = []
SEPARATORS: dict[str, str] = {}  # of the columns that hold lists
PENALTY = 4.0  # 1.5 suited tables with little noise, and 10 those with much


class Linear(CrossFitted):
    """Gives the model's score, and the part of it that each text or list adds."""

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        self.levels_ = Levels(X, [[name] for name in LABELS])
        self.knots_ = {name: knots_of(moments(X[name])) for name in QUANTITIES}
        self.words_ = {name: TfIdf(2000, 0) for name in TEXTS}
        blocks = self.blocks(X, [words.fit_transform(X[n]) for n, words in self.words_.items()])
        matrix, splits = sparse.hstack(blocks, "csr", "float32"), self.splits()
        slopes = ridge(matrix, self.targets(y), self.weights(len(X)), splits, PENALTY, 20)
        self.slopes_ = slopes[-1].copy()
        return self.named(X, blocks, lambda block, at: out_of_fold(block, slopes[:, at], splits))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        blocks = self.blocks(X, [words.transform(X[n]) for n, words in self.words_.items()])
        return self.named(X, blocks, lambda block, at: block @ self.slopes_[at])

    def blocks(self, X: pd.DataFrame, texts: list) -> list:
        lists = [hashed_items(X[name], separator) for name, separator in SEPARATORS.items()]
        splines = [hats(moments(X[name]), knots) for name, knots in self.knots_.items()]
        levels = zip(self.levels_.codes(X), self.levels_.levels, strict=True)
        labels = [
            (codes.clip(0)[:, None], 0.7 * (codes >= 0)[:, None], len(known))
            for codes, known in levels
        ]
        return [*texts, *lists, side_by_side([*labels, *splines], len(X))]

    def named(self, X: pd.DataFrame, blocks: list, score: Callable) -> pd.DataFrame:
        ends = np.cumsum([block.shape[1] for block in blocks])
        parts = [
            score(b, slice(end - b.shape[1], end)) for b, end in zip(blocks, ends, strict=True)
        ]
        new = numbered("linear score", np.sum(parts, axis=0))
        for name, part in zip([*TEXTS, *SEPARATORS], parts, strict=False):
            new |= numbered(f"{name} adds", part)
        return with_columns(X, new)


def hashed_items(cells: pd.Series, separator: str) -> Any:
    codes, distinct = pd.factorize(cells.fillna(""))
    hasher = FeatureHasher(2**13, input_type="string", alternate_sign=False, dtype=np.float32)
    return hasher.transform(map(partial(items_in, separator=separator), distinct))[codes]


def knots_of(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    return np.unique(np.quantile(known, np.linspace(0.005, 0.995, 6)) if len(known) else 0.0)


def hats(values: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A linear spline: each value is shared between the knots beside it. Blanks have a column."""
    place = np.where(np.isnan(values), len(knots), np.interp(values, knots, np.arange(len(knots))))
    columns = place.astype(int)[:, None] + [0, 1]
    return columns, 1 - np.abs(columns - place[:, None]), len(knots) + 2


def side_by_side(blocks: list[tuple[np.ndarray, np.ndarray, int]], rows: int) -> Any:
    """One sparse matrix, from each block's columns and values in every row, and its width."""
    columns, values, widths = zip((np.zeros((rows, 0), int),) * 2 + (0,), *blocks, strict=True)
    starts = np.cumsum([0, *widths])
    places = np.hstack([own + start for own, start in zip(columns, starts, strict=False)])
    parts = np.hstack(values).ravel(), places.ravel(), np.arange(rows + 1) * places.shape[1]
    return sparse.csr_matrix(parts, shape=(rows, starts[-1]), dtype="float32")


def build(task: Any) -> Linear:
    return Linear(task)
