"""Features of free text."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.extmath import randomized_svd

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted
from .ridge import out_of_fold, ridge
from .tokens import TfIdf

TOPICS: dict[str, int] = {}  # how many, by column
LONG: dict[str, int] = {}  # columns with time for single words only, and for how many characters


class TextFeatures(CrossFitted):
    """TF-IDF of words and of runs of characters, as a few topics and a linear model's score."""

    def __init__(self, column: str, task: Any) -> None:
        self.column = column
        self.task = task

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        long = LONG.get(self.column)
        self.words_ = TfIdf(long, 0) if long else TfIdf(100_000, 2000)
        matrix, splits = self.words_.fit_transform(X[self.column]), self.splits()
        sample = matrix[np.flatnonzero(~X[self.column].duplicated())[:4000]]
        topics = min(TOPICS[self.column], *sample.shape)
        axes = randomized_svd(sample, topics, n_oversamples=4, n_iter=2, random_state=0)[2]
        slopes = ridge(matrix, self.targets(y), self.weights(len(X)), splits, 2.0, 8)
        self.axes_, self.slopes_ = np.ascontiguousarray(axes.T), slopes[-1].copy()
        return self.named(X, matrix @ self.axes_, out_of_fold(matrix, slopes, splits))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = self.words_.transform(X[self.column])
        return self.named(X, matrix @ self.axes_, matrix @ self.slopes_)

    def named(self, X: pd.DataFrame, topics: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        new = {f"{self.column} topic {i}": topic for i, topic in enumerate(topics.T)}
        new |= {f"{self.column} score {i}": score for i, score in enumerate(scores.T)}
        cells = X[self.column].fillna("").str
        new[f"{self.column} length"] = cells.len()
        if self.column not in LONG:
            for name, pattern in (("capitals", "[A-Z]"), ("digits", "[0-9]"), ("words", "[^ ]+")):
                new[f"{self.column} {name}"] = cells.count(pattern)
        return with_columns(X, new)


def build(task: Any) -> Pipeline:
    return make_pipeline(*(TextFeatures(column, task) for column in TOPICS))
