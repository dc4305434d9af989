"""A trained model: weighted members, each the average of its fits."""

import pickle
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from . import few_rows
from .embeddings import embeddings_asked, with_embeddings
from .pipeline import (
    Labels,
    Recipe,
    apply_model,
    apply_prefix,
    apply_to_few,
    engineered,
    fit_model,
    fit_prefix,
)
from .plans import load_plan
from .stacking import Stacker, scores
from .trees.boosters import whole_estimator

_BATCH_ROWS, _BATCH_CELLS = 50_000, 4_000_000  # to bound memory; not tuned
_LIMITING = threading.Lock()


@dataclass(frozen=True)
class Fit:
    """Pickles, kept as bytes: opening one runs plan code, which only predicting may do."""

    prefix: bytes
    model: bytes


@dataclass(frozen=True)
class Member:
    weight: float
    plans: Mapping[str, str]  # plan id by step
    recipe: Recipe
    fits: tuple[Fit, ...]
    generated: bool = False  # whether an LLM wrote any of its code


@dataclass
class Model:
    members: tuple[Member, ...]
    # Multiplies the probabilities before the largest is taken: a decision threshold, in a form
    # that serves any number of classes.
    class_factors: tuple[float, ...] | None = None
    stacker: Stacker | None = None  # without one, the members' predictions are averaged
    _opened: dict[bytes, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": {}}

    @property
    def generated(self) -> bool:
        return any(member.generated for member in self.members)

    @property
    def codes(self) -> list[str]:
        """Of the plans that come before the members' models."""
        return [m.recipe.code[step] for m in self.members for step in m.recipe.transformers]

    def embedded(self, X: pd.DataFrame) -> pd.DataFrame:
        """With the embeddings that its plans take. A confined worker could not compute them."""
        return with_embeddings(X, embeddings_asked(self.codes))

    def predict(self, X: pd.DataFrame, threads: int | None = None) -> np.ndarray:
        """Values, or class probabilities, for rows that the schema has conformed."""
        classes = self.members[0].recipe.n_classes
        total = np.zeros((len(X), classes) if classes else len(X))
        fits = self._open()
        size = min(_BATCH_ROWS, max(1000, _BATCH_CELLS // max(1, X.shape[1])))
        for start in range(0, len(X), size):
            rows = slice(start, start + size)
            batch = self.embedded(X.iloc[rows])
            few = len(batch) <= few_rows.MOST
            parts = iter(self._of_few(fits, batch) if few else self._of_many(fits, batch, threads))
            for member in self.members:
                mean = np.mean(list(islice(parts, len(member.fits))), axis=0)
                total[rows] += member.weight * (scores(mean) if self.stacker else mean)
        total = self.stacker(total) if self.stacker else total
        limits = [self._opened[fit.model].get("limits") for _, fit in fits]
        # A sum of weights can pass 1 by rounding, and a limit with it.
        return total.clip(np.min(limits), np.max(limits)) if all(limits) else total

    def estimators(self, X: pd.DataFrame) -> Iterator[tuple[Member, Any, pd.DataFrame]]:
        """Each fit's member, its estimator with any `booster_`, and its features for these rows."""
        X = self.embedded(X)
        for member, fit in self._open():
            features = apply_prefix(self._opened[fit.prefix], X)
            yield member, whole_estimator(self._opened[fit.model]), features

    def features(self, X: pd.DataFrame) -> pd.DataFrame:
        """What the plans of the first member's first fit make of these rows."""
        return engineered(self._opened[self._open()[0][1].prefix], self.embedded(X))

    def _open(self) -> list[tuple[Member, Fit]]:
        for member in self.members:
            for step in (*member.recipe.transformers, "model_selection"):
                load_plan(member.recipe.code[step])
        fits = [(member, fit) for member in self.members for fit in member.fits]
        for _, fit in fits:
            for blob in (fit.prefix, fit.model):
                if blob not in self._opened:
                    self._opened[blob] = pickle.loads(blob)
        return fits

    def _of_few(self, fits: list[tuple[Member, Fit]], X: pd.DataFrame) -> Iterator[np.ndarray]:
        """Each fit's predictions. This is nearly all Python's work, which threads only slow."""
        known: dict[Any, few_rows.FewRows] = {}
        for member, fit in fits:
            prefix, model = self._opened[fit.prefix], self._opened[fit.model]
            yield apply_model(member.recipe, prefix, model, apply_to_few(prefix, model, X, known))

    def _of_many(
        self, fits: list[tuple[Member, Fit]], X: pd.DataFrame, threads: int | None
    ) -> list[np.ndarray]:
        with _one_blas_thread(len(X)), ThreadPoolExecutor(threads or cpu_count()) as pool:
            features = {
                blob: pool.submit(apply_prefix, self._opened[blob], X)
                for blob in dict.fromkeys(fit.prefix for _, fit in fits)
            }
            parts = [pool.submit(self._part, m, fit, features[fit.prefix]) for m, fit in fits]
            return [part.result() for part in parts]

    def _part(self, member: Member, fit: Fit, features: Future[pd.DataFrame]) -> np.ndarray:
        prefix, model = self._opened[fit.prefix], self._opened[fit.model]
        X = features.result().reset_index(drop=True)  # a copy, which pandas 3 makes only if needed
        return apply_model(member.recipe, prefix, model, X)

    def decide(self, predictions: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """Class numbers from probabilities; regression values pass through."""
        if predictions.ndim == 1:
            return predictions
        if threshold is not None:
            return (predictions[:, 1] >= threshold).astype(int)
        return (predictions * np.asarray(self.class_factors or 1.0)).argmax(axis=1)

    def retrained(self, X: pd.DataFrame, labels: Labels, threads: int = 1) -> "Model":
        """The same members and weights, each fitted once on all of these rows."""
        X = self.embedded(X)
        members = (replace(m, fits=(fit_once(m.recipe, X, labels, threads),)) for m in self.members)
        return replace(self, members=tuple(members))


def fit_once(recipe: Recipe, X: pd.DataFrame, labels: Labels, threads: int = 1) -> Fit:
    prefix, frames = fit_prefix(recipe, X, labels, threads)
    model = fit_model(recipe, prefix, frames["encoded"], labels, threads)
    return Fit(pickle.dumps(prefix), pickle.dumps(model))


@contextmanager
def _one_blas_thread(rows: int) -> Iterator[None]:
    """Our threads fill the cores, so BLAS's own only contend with them.

    Finding the libraries takes longer than a few rows do. And of calls that overlap, only one may
    set the limit, or another would take it for the caller's and leave it in place.
    """
    if rows < 1000 or not _LIMITING.acquire(blocking=False):
        yield
        return
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        _LIMITING.release()
