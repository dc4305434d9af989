"""A trained model: weighted members, each the average of its fits."""

import os
import pickle
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .pipeline import Labels, Recipe, apply_model, apply_prefix, fit_model, fit_prefix
from .plans import load_plan

_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Fit:
    """Pickles, kept as bytes: opening one runs plan code, which only predicting may do."""

    prefix: bytes
    model: bytes


@dataclass(frozen=True)
class Member:
    weight: float
    plans: Mapping[str, str]  # plan id by module
    recipe: Recipe
    fits: tuple[Fit, ...]
    generated: bool = False  # whether an LLM wrote any of its code


@dataclass
class Model:
    members: tuple[Member, ...]
    # Multiplies the probabilities before the largest is taken: a decision threshold, in a form
    # that serves any number of classes.
    class_factors: tuple[float, ...] | None = None
    _opened: dict[bytes, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": {}}

    @property
    def generated(self) -> bool:
        return any(member.generated for member in self.members)

    def predict(self, X: pd.DataFrame, threads: int | None = None) -> np.ndarray:
        """Values, or class probabilities, for rows that the schema has conformed."""
        classes = self.members[0].recipe.n_classes
        total = np.zeros((len(X), classes) if classes else len(X))
        sharing: dict[bytes, list[tuple[Member, Fit]]] = {}
        for member in self.members:
            for module in ("preprocessing", "feature_engineering", "model_selection"):
                load_plan(member.recipe.code[module])
            for fit in member.fits:
                sharing.setdefault(fit.prefix, []).append((member, fit))
                for blob in (fit.prefix, fit.model):
                    if blob not in self._opened:
                        self._opened[blob] = pickle.loads(blob)
        with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
            for start in range(0, len(X), _BATCH_ROWS):
                rows = [X.iloc[start : start + _BATCH_ROWS] for _ in sharing]
                for part in pool.map(self._share, sharing.values(), rows):
                    total[start : start + _BATCH_ROWS] += part
        return total

    def _share(self, fits: list[tuple[Member, Fit]], X: pd.DataFrame) -> np.ndarray:
        """What the fits that have one prefix add to the prediction."""
        prefix = self._opened[fits[0][1].prefix]
        features = apply_prefix(prefix, X)
        parts = [
            apply_model(member.recipe, prefix, self._opened[fit.model], features.copy(deep=False))
            * (member.weight / len(member.fits))
            for member, fit in fits
        ]
        return np.sum(parts, axis=0)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Class numbers from probabilities; regression values pass through."""
        if predictions.ndim == 1:
            return predictions
        return (predictions * np.asarray(self.class_factors or 1.0)).argmax(axis=1)

    def retrained(self, X: pd.DataFrame, labels: Labels, threads: int = 1) -> "Model":
        """The same members and weights, each fitted once on all of these rows."""
        members = (replace(m, fits=(fit_once(m.recipe, X, labels, threads),)) for m in self.members)
        return Model(tuple(members), self.class_factors)


def fit_once(recipe: Recipe, X: pd.DataFrame, labels: Labels, threads: int = 1) -> Fit:
    prefix, frames = fit_prefix(recipe, X, labels, threads)
    model = fit_model(recipe, prefix, frames["encoded"], labels, threads)
    return Fit(pickle.dumps(prefix), pickle.dumps(model))
