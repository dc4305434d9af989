"""Gradient-boosted trees, by LightGBM: quick, and good on almost any table."""

import time
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from collections.abc import Iterator
from sklearn.base import BaseEstimator

WORK = 0.22
LEAVES = 7
LEAF_ROWS = 5

LEARNS = ("distance",)
QUICK = {"distance": 1.0, "learning_rate": 0.1}


class Learner(BaseEstimator):
    """Subclasses give `outputs`: a column of probabilities for each class, or one of values."""

    task: Any

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        proba = np.asarray(self.outputs(X), dtype=float).reshape(len(X), -1)
        return np.hstack([1 - proba, proba]) if proba.shape[1] == 1 else proba

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.task.n_classes:
            return self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.outputs(X), dtype=float).ravel()

    def checks(self, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The first inner splits, as many as hold out about `rows` rows together."""
        held = np.cumsum([len(held) for _, held in self.task.splits])
        return list(self.task.splits[: np.searchsorted(held, rows) + 1])


def unit_weights(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None or not weights.any() else weights / weights.mean()


def as_matrix(X: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """The frame as numbers, and which of its columns are codes of categories."""
    labels = [i for i, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    if not labels:
        return X.to_numpy(dtype=np.float32), labels
    columns = [getattr(cells.array, "codes", cells.array) for _, cells in X.items()]
    return np.array(columns, dtype=np.float32).T, labels


class TargetScale:
    """Standard units. With `even`, a long tail is first drawn in by a root or the logarithm."""

    def __init__(self, y: np.ndarray, even: bool = False) -> None:
        self.power, self.factor = 1.0, 1.0
        if even and y.min() >= 0 and skew(y) > 0.7:
            logs = y.min() > 0.01 * np.median(y) and abs(skew(np.log(y))) < abs(skew(np.sqrt(y)))
            self.power = 0.0 if logs else 0.5
        bent = y**self.power if self.power else np.log(y)
        self.mean, self.std = bent.mean(), bent.std() or 1.0
        margin = 0.25 * np.ptp(bent)
        self.range = bent.min() - (0 if self.power == 0.5 else margin), bent.max() + margin

    def forward(self, y: np.ndarray) -> np.ndarray:
        return ((y**self.power if self.power else np.log(y)) - self.mean) / self.std

    def back(self, values: np.ndarray) -> np.ndarray:
        bent = (values.astype(float) * self.std + self.mean).clip(*self.range)
        return self.factor * (bent ** (1 / self.power) if self.power else np.exp(bent))

    def unbias(self, y: np.ndarray, values: np.ndarray) -> None:
        """A mean of roots, squared, falls short of the mean. This makes up the difference."""
        if self.power != 1 and len(y):
            self.factor = y.mean() / max(self.back(values).mean(), 1e-300)


def skew(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1.0)) ** 3))


class Boosted(Learner):
    """Early stopping on inner splits shows the `distance` to go: rounds times learning rate.

    The model covers it on all the rows, in steps as small as `work` allows, down to
    `learning_rate`. `work` is roughly the seconds of one core for a fit; a formula turns it into
    rounds, so that results do not depend on the clock.
    """

    learning_rate: float
    work: float
    most_rounds: int
    distance: float | None

    def round_seconds(self, rows: int, columns: int) -> float:
        raise NotImplementedError

    def losses(self, data: tuple, split: tuple, rate: float) -> Iterator[float]:
        """The held rows' loss after every four rounds."""
        raise NotImplementedError

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> None:
        raise NotImplementedError

    def raw_outputs(self, matrix: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        start, task = time.perf_counter(), self.task
        self.scale_ = None if task.n_classes else TargetScale(y)
        matrix, self.labels_ = as_matrix(X)
        target = self.scale_.forward(y) if self.scale_ else y
        data = matrix, target, unit_weights(sample_weight, len(y))
        seconds = self.round_seconds(*X.shape) * (task.n_classes if task.n_classes > 2 else 1)
        most = int(np.clip(self.work / seconds, 15, self.most_rounds))
        distance = self.distance
        if distance is None:
            distance = self.find_distance(data, most, start + 0.45 * task.seconds)
            self.learning_seconds_ = time.perf_counter() - start
        self.learnt_ = {"distance": distance}
        fastest = np.clip(25 / most, max(0.1, self.learning_rate), 0.3)
        rate = float(np.clip(distance / most, self.learning_rate, max(fastest, self.learning_rate)))
        self.train(data, rate, int(np.clip(distance / rate, 5, most)), start + task.seconds)
        return self

    def find_distance(self, data: tuple, most: int, until: float) -> float:
        rate, share = 0.1 if most >= 150 else 0.2, min(1.0, 30_000 / len(data[0]))
        rng = np.random.default_rng(self.task.seed)
        splits = [  # of a large table, a sample is enough to tell
            [part[rng.random(len(part)) < share] if len(part) > 1000 else part for part in split]
            for split in self.checks(1000)[:4]
        ]
        curve: list[float] = []
        runs = [self.losses(data, (fit, held), rate) for fit, held in splits]
        for losses in zip(*runs, strict=False):
            curve.append(sum(losses))
            best = int(np.argmin(curve)) + 1
            if len(curve) > 1.2 * best + 3 or len(curve) >= 32 or time.perf_counter() > until:
                break
        if not curve:
            return 3.0
        # Where the loss is still falling, how fast it falls tells how far it will go on.
        falling = 1 - min(curve) / max(curve[(len(curve) - 1) // 2], 1e-300)
        further = np.clip(1.3 + 60 * falling, 1.3, 10) if best > 0.85 * len(curve) else 1.15
        return round(float(4 * best * rate * further / np.sqrt(share)), 2)

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        values = self.raw_outputs(as_matrix(X)[0])
        return self.scale_.back(values) if self.scale_ else values


class LightGBM(Boosted):
    def __init__(
        self,
        task: Any,
        learning_rate: float = 0.1,
        work: float = WORK,
        most_rounds: int = 400,
        num_leaves: int = LEAVES,
        min_data_in_leaf: int = LEAF_ROWS,
        feature_fraction: float = 0.6,
        bagging_fraction: float = 0.8,
        lambda_l2: float = 2.0,
        extra_trees: bool = False,
        max_bin: int = 127,
        min_data_per_group: int = 30,
        distance: float | None = None,
    ) -> None:
        self.task = task
        self.learning_rate = learning_rate
        self.work = work
        self.most_rounds = most_rounds
        self.num_leaves = num_leaves
        self.min_data_in_leaf = min_data_in_leaf
        self.feature_fraction = feature_fraction
        self.bagging_fraction = bagging_fraction
        self.lambda_l2 = lambda_l2
        self.extra_trees = extra_trees
        self.max_bin = max_bin
        self.min_data_per_group = min_data_per_group
        self.distance = distance

    def settings(self, rate: float, columns: int) -> dict[str, Any]:
        task, ours = self.task, ("task", "work", "most_rounds", "distance")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in ours}
        if task.n_classes > 2:
            settings |= {"objective": "multiclass", "num_class": task.n_classes}
        else:
            regression = "l1" if task.metric == "mae" else "l2"
            settings["objective"] = "binary" if task.n_classes else regression
        # Of a handful of columns, a tree needs all; there, each cut draws its own share instead.
        if columns < 20:
            settings["feature_fraction_bynode"] = settings.pop("feature_fraction")
        settings |= {"learning_rate": rate, "bagging_freq": 1, "cat_l2": 5, "max_cat_to_onehot": 8}
        settings |= {"seed": task.seed, "num_threads": task.threads, "deterministic": True}
        return settings | {"force_col_wise": True, "verbose": -1, "feature_pre_filter": False}

    def round_seconds(self, rows: int, columns: int) -> float:
        scans = (
            min(self.num_leaves, rows / self.min_data_in_leaf) * columns * min(self.max_bin, 255)
        )
        passes = rows * (columns * 2e-9 + 6e-8) * np.log2(self.num_leaves) / 4
        return 2e-5 * self.num_leaves + passes + scans * 1e-8

    def dataset(self, data: Any, settings: dict[str, Any]) -> lightgbm.Dataset:
        matrix, y, weights = data
        weights = None if (weights == 1).all() else weights
        return lightgbm.Dataset(
            matrix, y, None, weights, params=settings, categorical_feature=self.labels_
        )

    def losses(self, data: tuple, split: tuple, rate: float) -> Iterator[float]:
        settings = self.settings(rate, data[0].shape[1])
        fit, held = (self.dataset([values[rows] for values in data], settings) for rows in split)
        booster = lightgbm.Booster(settings, fit).add_valid(held.set_reference(fit), "held")
        while True:
            for _ in range(4):
                booster.update()
            yield booster.eval_valid()[0][2]

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> None:
        settings = self.settings(rate, data[0].shape[1])
        self.booster_ = lightgbm.Booster(settings, self.dataset(data, settings))
        for _ in range(rounds):
            self.booster_.update()
            if time.perf_counter() > until:
                break
        self.booster_.free_dataset()
        self.feature_importances_ = self.booster_.feature_importance("gain")

    def raw_outputs(self, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster_.predict(matrix, num_threads=1))


def build(task: Any) -> LightGBM:
    return LightGBM(task)
