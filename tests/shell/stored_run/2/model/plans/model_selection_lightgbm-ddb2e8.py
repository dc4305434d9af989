"""Boosted trees are quick and rarely far from the best, so they judge the other plans."""

import time
from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from collections.abc import Iterator
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator

FIT_SECONDS = 0.15
LEAVES = 7
LEAF_ROWS = 3

SPACE = {
    "num_leaves": {"low": 3, "high": 128, "log": True},
    "min_data_in_leaf": {"low": 2, "high": 120, "log": True},
    "feature_fraction": {"low": 0.15, "high": 1.0},
    "bagging_fraction": {"low": 0.5, "high": 1.0},
    "lambda_l2": {"low": 0.1, "high": 30.0, "log": True},
    "extra_trees": {"choices": [False, True]},
}


class Learner(BaseEstimator):
    """Subclasses give `outputs`: a column of probabilities for each class, or one of values."""

    def set_params(self, **params: Any) -> Self:
        """Also takes the former names, which tuning plans may use."""
        names = {"distance": "rounds_times_rate", "bend": "spline_scale", "work": "fit_seconds"}
        return super().set_params(**{names.get(name, name): v for name, v in params.items()})

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        proba = np.asarray(self.outputs(X), dtype=float).reshape(len(X), -1)
        return np.hstack([1 - proba, proba]) if proba.shape[1] == 1 else proba

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.task.n_classes:
            return self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.outputs(X), dtype=float).ravel()

    def inner_splits(self, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The first inner splits, as many as hold out about `rows` rows together."""
        held = np.cumsum([len(held) for _, held in self.task.splits])
        return list(self.task.splits[: np.searchsorted(held, rows) + 1])


def unit_weights(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None or not weights.any() else weights / weights.mean()


def as_matrix(X: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """The frame as numbers, and which of its columns are codes of categories."""
    categorical = [i for i, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    if not categorical:
        return X.to_numpy(dtype=np.float32), categorical
    columns = [getattr(cells.array, "codes", cells.array) for _, cells in X.items()]
    return np.array(columns, dtype=np.float32).T, categorical


class TargetScale:
    """Standard units. With `unskew`, a long tail is first drawn in by a root or the logarithm."""

    def __init__(self, y: np.ndarray, unskew: bool = False) -> None:
        self.power, self.factor = 1.0, 1.0
        # The cut-offs were not measured.
        if unskew and y.min() >= 0 and skew(y) > 0.7:
            logs = y.min() > 0.01 * np.median(y) and abs(skew(np.log(y))) < abs(skew(np.sqrt(y)))
            self.power = 0.0 if logs else 0.5
        scaled = y**self.power if self.power else np.log(y)
        self.mean, self.std = scaled.mean(), scaled.std() or 1.0
        margin = 0.25 * np.ptp(scaled)
        self.range = scaled.min() - (0 if self.power == 0.5 else margin), scaled.max() + margin

    def forward(self, y: np.ndarray) -> np.ndarray:
        return ((y**self.power if self.power else np.log(y)) - self.mean) / self.std

    def inverse(self, values: np.ndarray) -> np.ndarray:
        scaled = (values.astype(float) * self.std + self.mean).clip(*self.range)
        return self.factor * (scaled ** (1 / self.power) if self.power else np.exp(scaled))

    def unbias(self, y: np.ndarray, values: np.ndarray) -> None:
        """A mean of roots, squared, falls short of the mean. This makes up the difference."""
        if self.power != 1 and len(y):
            self.factor = y.mean() / max(self.inverse(values).mean(), 1e-300)


def skew(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1.0)) ** 3))


LEARNS = ("rounds_times_rate",)
QUICK = {"rounds_times_rate": 1.0, "learning_rate": 0.1}
RAW_SCORES = "raw_scores"  # no other method predicts with `booster_`, so it may be sped up


class Boosted(Learner):
    """Early stopping on inner splits finds how far to boost, as rounds times learning rate.

    `booster_` then goes that far on all the rows, at as low a rate as `fit_seconds` of one core
    allow, down to `learning_rate`. A formula turns seconds into rounds, so that results do not
    depend on the clock. The constants were set by trial, and none was measured alone.
    """

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y)
        matrix, self.categorical_ = as_matrix(X)
        target = self.scale_.forward(y) if self.scale_ else y
        data = matrix, target, unit_weights(sample_weight, len(y))
        seconds = self.round_seconds(*X.shape) * (task.n_classes if task.n_classes > 2 else 1)
        most = int(np.clip(self.fit_seconds / seconds, 15, self.most_rounds))
        product = self.rounds_times_rate
        if product is None:
            product = self.early_stopping(data, most, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"rounds_times_rate": product}
        fastest = np.clip(25 / most, max(0.1, self.learning_rate), 0.3)
        rate = float(np.clip(product / most, self.learning_rate, max(fastest, self.learning_rate)))
        rounds = int(np.clip(product / rate, 5, most))
        self.booster_ = self.train(data, rate, rounds, start + task.seconds)
        return self

    def early_stopping(self, data: tuple, most: int, until: float) -> float:
        """`losses` gives a split's validation loss after every four rounds."""
        rate, share = 0.1 if most >= 150 else 0.2, min(1.0, 30_000 / len(data[0]))
        rng = np.random.default_rng(self.task.seed)
        splits = [  # of a large table, a sample is enough to tell
            [part[rng.random(len(part)) < share] if len(part) > 1000 else part for part in split]
            for split in self.inner_splits(1000)[:4]
        ]
        curve: list[float] = []
        for losses in zip(*(self.losses(data, split, rate) for split in splits), strict=False):
            curve.append(sum(losses))
            best = int(np.argmin(curve)) + 1
            if len(curve) > 1.2 * best + 3 or len(curve) >= 32 or time.perf_counter() > until:
                break
        if not curve:
            return 3.0
        # Where the loss is still falling, how fast it fell of late tells how far it will go on.
        falling = 1 - min(curve) / max(curve[3 * (len(curve) - 1) // 4], 1e-300)
        slope = 40 if self.task.n_classes else 90  # a log loss punishes going too far
        further = np.clip(1.3 + slope * falling, 1.3, 10) if best > 0.85 * len(curve) else 1.15
        return round(float(4 * best * rate * further / np.sqrt(share)), 2)

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.raw_scores(as_matrix(X)[0])
        if self.scale_:
            return self.scale_.inverse(scores)
        return softmax(scores, axis=1) if self.task.n_classes > 2 else expit(scores)


@dataclass(eq=False)
class LightGBM(Boosted):
    task: Any
    learning_rate: float = 0.1
    fit_seconds: float = FIT_SECONDS
    most_rounds: int = 400
    num_leaves: int = LEAVES
    min_data_in_leaf: int = LEAF_ROWS
    feature_fraction: float = 0.6
    bagging_fraction: float = 0.8
    lambda_l2: float = 2.0
    extra_trees: bool = False
    max_bin: int = 127
    min_data_per_group: int = 30
    rounds_times_rate: float | None = None

    def settings(self, rate: float, columns: int) -> dict[str, Any]:
        task, ours = self.task, ("task", "fit_seconds", "most_rounds", "rounds_times_rate")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in ours}
        if task.n_classes > 2:
            settings |= {"objective": "multiclass", "num_class": task.n_classes}
        else:
            regression = "l1" if task.metric == "mae" else "l2"
            settings["objective"] = "binary" if task.n_classes else regression
        # Of a handful of columns, a tree needs all; there, each split draws its own share instead.
        if columns < 20:
            settings["feature_fraction_bynode"] = settings.pop("feature_fraction")
        settings |= {"learning_rate": rate, "bagging_freq": 1, "cat_l2": 5, "max_cat_to_onehot": 8}
        settings |= {"seed": task.seed, "num_threads": task.threads, "deterministic": True}
        return settings | {"force_col_wise": True, "verbose": -1, "feature_pre_filter": False}

    def round_seconds(self, rows: int, columns: int) -> float:
        """Set for one core of a 2 GHz Xeon."""
        leaves = min(self.num_leaves, rows / self.min_data_in_leaf)
        scans = leaves * columns * min(self.max_bin, 255)
        passes = rows * (columns * 2e-9 + 6e-8) * np.log2(self.num_leaves) / 4
        return 2e-5 * self.num_leaves + passes + scans * 1e-8

    def dataset(self, data: Any, settings: dict[str, Any]) -> lightgbm.Dataset:
        matrix, y, weights = data
        weights = None if (weights == 1).all() else weights
        return lightgbm.Dataset(
            matrix, y, weight=weights, params=settings, categorical_feature=self.categorical_
        )

    def losses(self, data: tuple, split: list, rate: float) -> Iterator[float]:
        settings = self.settings(rate, data[0].shape[1])
        fit, held = (self.dataset([values[rows] for values in data], settings) for rows in split)
        booster = lightgbm.Booster(settings, fit).add_valid(held.set_reference(fit), "held")
        while True:
            for _ in range(4):
                booster.update()
            yield booster.eval_valid()[0][2]

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> lightgbm.Booster:
        settings = self.settings(rate, data[0].shape[1])
        booster = lightgbm.Booster(settings, self.dataset(data, settings))
        for _ in range(rounds):
            booster.update()
            if time.perf_counter() > until:
                break
        self.feature_importances_ = booster.feature_importance("gain")
        return booster.free_dataset()

    def raw_scores(self, matrix: np.ndarray) -> np.ndarray:
        return self.booster_.predict(matrix, raw_score=True, num_threads=self.task.threads)


def build(task: Any) -> LightGBM:
    return LightGBM(task)
