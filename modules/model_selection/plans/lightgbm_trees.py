"""Boosted trees are quick and rarely far from the best, so they judge the other plans."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from .boosted import Boosted

FIT_SECONDS = 0.5
LEAVES = 15
LEAF_ROWS = 20
MONOTONE = True

SPACE = {
    "num_leaves": {"low": 3, "high": 256, "log": True},
    "min_data_in_leaf": {"low": 2, "high": 120, "log": True},
    "feature_fraction": {"low": 0.1, "high": 1.0},
    "bagging_fraction": {"low": 0.5, "high": 1.0},
    "lambda_l2": {"low": 0.1, "high": 30.0, "log": True},
    "extra_trees": {"choices": [False, True]},
    "max_bin": {"choices": [31, 255, 1023]},
    "max_cat_to_onehot": {"choices": [8, 64]},
}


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
    max_cat_to_onehot: int = 8
    rounds_times_rate: float | None = None

    def settings(self, rate: float, columns: int) -> dict[str, Any]:
        task, ours = self.task, ("task", "fit_seconds", "most_rounds", "rounds_times_rate")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in ours}
        if task.n_classes > 2:
            settings |= {"objective": "multiclass", "num_class": task.n_classes}
        else:
            # Absolute error sets each leaf to a median, which no constraint reaches.
            regression = "l1" if task.metric == "mae" and not any(self.signs_) else "l2"
            settings["objective"] = "binary" if task.n_classes else regression
        if any(self.signs_):
            settings["monotone_constraints"] = self.signs_
        # Of a handful of columns, a tree needs all; there, each split draws its own share instead.
        if columns < 20:
            settings["feature_fraction_bynode"] = settings.pop("feature_fraction")
        settings |= {"learning_rate": rate, "bagging_freq": 1, "cat_l2": 5}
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
