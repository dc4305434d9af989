"""Features of free text."""

import re
import zlib
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ...common.plans.step import Step, with_columns
from ...common.plans.targets import target_columns

TOPICS: dict[str, int] = {}  # how many, by column


class TextFeatures(Step):
    """TF-IDF of words and of runs of characters, as a few topics and a linear model's score.

    A training row's score comes from a model that was fitted to other rows.
    """

    def __init__(self, column: str, topics: int, task: Any) -> None:
        self.column = column
        self.topics = topics
        self.task = task

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        codes, texts = pd.factorize(X[self.column].fillna(""))
        counts = hashed_terms(list(texts))
        seen = np.bincount(counts.indices, minlength=counts.shape[1])
        common = np.argsort(-seen, kind="stable")[:40_000]
        self.terms_ = np.sort(common[: max(2, np.count_nonzero(seen[common] > 1))])
        self.rarity_ = (1 + np.log((1 + len(texts)) / (1 + seen[self.terms_]))).astype("float32")
        matrix = self.weighted(counts)
        topics = min(self.topics, *matrix.shape)
        axes = randomized_svd(matrix[:4000], topics, n_oversamples=4, n_iter=2, random_state=0)[2]

        # One ridge regression for each inner split, and a last one on all the rows.
        targets = target_columns(y, self.task.n_classes)[:, :8]
        weights = np.ones(len(X)) if self.task.weights is None else self.task.weights
        scores = np.zeros(targets.shape)
        for fit, held in [*self.task.splits, (slice(None), slice(0))]:
            slopes = ridge(matrix, codes[fit], targets[fit], weights[fit] / weights.mean())
            scores[held] = (matrix @ slopes)[codes[held]]
        self.axes_, self.slopes_ = np.ascontiguousarray(axes.T), slopes
        return self.named(X, (matrix @ self.axes_)[codes], scores)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        codes, texts = pd.factorize(X[self.column].fillna(""))
        matrix = self.weighted(hashed_terms(list(texts)))
        return self.named(X, (matrix @ self.axes_)[codes], (matrix @ self.slopes_)[codes])

    def weighted(self, counts: Any) -> Any:
        matrix = counts[:, self.terms_]
        matrix.data = (1 + np.log(matrix.data)) * self.rarity_[matrix.indices]
        return normalize(matrix, copy=False)

    def named(self, X: pd.DataFrame, topics: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        new = {f"{self.column} topic {i}": topic for i, topic in enumerate(topics.T)}
        new |= {f"{self.column} score {i}": score for i, score in enumerate(scores.T)}
        cells = X[self.column].fillna("").str
        new[f"{self.column} length"] = cells.len()
        for name, pattern in (("capitals", "[A-Z]"), ("digits", "[0-9]"), ("words", "[^ ]+")):
            new[f"{self.column} {name}"] = cells.count(pattern)
        return with_columns(X, new)


def hashed_terms(texts: list[str], bits: int = 20) -> Any:
    """Counts of each text's words, pairs of words, and runs of 3 to 5 bytes, by their hashes."""
    texts = [f" {text[:2000].lower()} " for text in texts]
    encoded = [text.encode(errors="replace") for text in texts]
    owner = np.repeat(np.arange(len(texts), dtype=np.int64), [len(text) for text in encoded])
    data = np.frombuffer(b"".join(encoded), dtype=np.uint8).astype(np.uint32)
    runs, cells = data, []
    for length in range(2, 6):
        runs = (runs[:-1] + np.uint32(length)) * np.uint32(2_654_435_761) + data[length - 1 :]
        if length >= 3:
            inside = owner[: len(runs)] == owner[length - 1 :]
            hashes = (runs * np.uint32(2_246_822_519)) >> (32 - bits)
            cells.append((owner[: len(runs)] << bits | hashes)[inside])
    terms = []
    for row, text in enumerate(texts):
        words = [zlib.crc32(word.encode()) for word in re.findall(r"\w+", text)]
        words += [31 * first + second for first, second in pairwise(words)]
        terms += [row << bits | word % 2**bits for word in words]
    found, counts = np.unique(np.concatenate([*cells, np.array(terms, int)]), return_counts=True)
    starts = np.searchsorted(found, np.arange(len(texts) + 1, dtype=np.int64) << bits)
    parts = counts.astype("float32"), (found % 2**bits).astype("int32"), starts.astype("int32")
    return sparse.csr_matrix(parts, shape=(len(texts), 2**bits))


def ridge(matrix: Any, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Slopes for centred targets, by conjugate gradients. `rows` are the targets' in `matrix`."""
    targets = targets - weights @ targets / max(weights.sum(), 1e-12)
    mass = np.bincount(rows, weights, matrix.shape[0]).astype("float32")[:, None]
    sums = np.column_stack([np.bincount(rows, weights * t, matrix.shape[0]) for t in targets.T])
    left = matrix.T @ sums.astype("float32")
    slopes, direction, size = np.zeros_like(left), left.copy(), (left**2).sum(axis=0) + 1e-20
    for _ in range(12):
        pushed = matrix.T @ (mass * (matrix @ direction)) + 2.0 * direction
        step = size / ((direction * pushed).sum(axis=0) + 1e-20)
        slopes += step * direction
        left -= step * pushed
        size, before = (left**2).sum(axis=0) + 1e-20, size
        direction = left + size / before * direction
    return slopes


def build(task: Any) -> Pipeline:
    return make_pipeline(*(TextFeatures(column, count, task) for column, count in TOPICS.items()))
