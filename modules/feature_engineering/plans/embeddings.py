"""What a pretrained language model makes of a text. Helps when other words say the same thing."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted, numbered

# By column: the model, and how many tokens it reads. The vectors come as a column of their own.
SPIO_EMBEDDINGS: dict[str, tuple[str, int]] = {}
AXES = 12


class Embeddings(CrossFitted):
    """The vectors' main axes, and a linear model's score."""

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        targets, weights = self.targets(y), self.weights(len(X))
        new: dict[str, Any] = {}
        self.fitted_ = {}
        for name in SPIO_EMBEDDINGS:
            vectors, scores = vectors_of(X, name), np.zeros(targets.shape)
            for fit, held in self.splits():
                model = Ridge(2.0).fit(vectors[fit], targets[fit], weights[fit])
                scores[held] = model.predict(vectors).reshape(targets.shape)[held]
            axes = PCA(min(AXES, *vectors.shape), svd_solver="covariance_eigh").fit(vectors)
            self.fitted_[name] = axes, model
            new |= named(name, axes.transform(vectors), scores)
        return with_columns(X, new)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new: dict[str, Any] = {}
        for name, (axes, model) in self.fitted_.items():
            vectors = vectors_of(X, name)
            new |= named(name, axes.transform(vectors), model.predict(vectors).reshape(len(X), -1))
        return with_columns(X, new)


def vectors_of(X: pd.DataFrame, name: str) -> np.ndarray:
    packed = b"".join(map(base64.b64decode, X[f"{name} (embedding)"].tolist()))
    return np.frombuffer(packed, "<f2").reshape(len(X), -1).astype(float)


def named(name: str, axes: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    return numbered(f"{name} meaning", axes) | numbered(f"{name} meaning's score", scores)


def build(task: Any) -> Embeddings:
    return Embeddings(task)
