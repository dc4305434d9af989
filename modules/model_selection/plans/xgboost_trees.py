"""XGBoost grows its trees level by level, on samples of the rows: a second opinion."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from .boosted import Boosted

FIT_SECONDS = 1.5
DEPTH = 5
MONOTONE = True

SPACE = {
    "max_depth": {"low": 2, "high": 9},
    "min_child_weight": {"low": 0.3, "high": 30.0, "log": True},
    "colsample_bylevel": {"low": 0.15, "high": 1.0},
    "subsample": {"low": 0.5, "high": 1.0},
    "reg_lambda": {"low": 0.1, "high": 30.0, "log": True},
}


@dataclass(eq=False)
class XGBoost(Boosted):
    task: Any
    learning_rate: float = 0.03
    fit_seconds: float = FIT_SECONDS
    most_rounds: int = 800
    max_depth: int = DEPTH
    min_child_weight: float = 0.8
    colsample_bylevel: float = 0.5
    subsample: float = 0.75
    reg_lambda: float = 3.0
    rounds_times_rate: float | None = None

    def new_booster(self, rate: float, *matrices: xgboost.DMatrix) -> xgboost.Booster:
        task, ours = self.task, ("task", "fit_seconds", "most_rounds", "rounds_times_rate")
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in ours}
        if task.n_classes > 2:
            settings |= {"objective": "multi:softprob", "num_class": task.n_classes}
        elif task.n_classes:
            settings["objective"] = "binary:logistic"
        elif task.metric == "mae" and not any(self.signs_):  # no constraint reaches its medians
            settings["objective"] = "reg:absoluteerror"
        if any(self.signs_):
            settings["monotone_constraints"] = str(tuple(self.signs_))
        settings |= {"learning_rate": rate, "max_cat_to_onehot": 12, "verbosity": 0}
        return xgboost.Booster(settings | {"seed": task.seed, "nthread": task.threads}, matrices)

    def round_seconds(self, rows: int, columns: int) -> float:
        """Set for one core of a 2 GHz Xeon."""
        scans = min(2**self.max_depth, rows / 10) * columns * 128
        return 2e-4 + rows * (columns * 1e-9 + 2e-8) * self.max_depth / 2 + scans * 9e-9

    def dataset(self, matrix: np.ndarray, y: Any = None, weights: Any = None) -> xgboost.DMatrix:
        kinds = ["c" if index in self.categorical_ else "q" for index in range(matrix.shape[1])]
        return xgboost.DMatrix(
            matrix, y, weight=weights, feature_types=kinds, enable_categorical=True, nthread=1
        )

    def losses(self, data: tuple, split: list, rate: float) -> Iterator[float]:
        fit, held = (self.dataset(*(values[rows] for values in data)) for rows in split)
        booster = self.new_booster(rate, fit, held)
        for index in itertools.count():
            booster.update(fit, index)
            if index % 4 == 3:
                loss = float(booster.eval(held).rpartition(":")[2])
                yield loss if self.task.n_classes else loss**2

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> xgboost.Booster:
        whole = self.dataset(*data)
        booster = self.new_booster(rate, whole)
        for index in range(rounds):
            booster.update(whole, index)
            if time.perf_counter() > until:
                break
        return booster

    def raw_scores(self, matrix: np.ndarray) -> np.ndarray:
        return self.booster_.predict(self.dataset(matrix), output_margin=True)


def build(task: Any) -> XGBoost:
    return XGBoost(task)
