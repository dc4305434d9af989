"""Gradient-boosted trees, by LightGBM: quick, and good on almost any table."""

import time
from typing import Any

import lightgbm
import numpy as np

from .boosted import Boosted

WORK = 0.5
LEAVES = 15
LEAF_ROWS = 20

LEARNS = ("rounds", "rate")
QUICK = {"rounds": 10, "rate": 0.1}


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
        rounds: int | None = None,
        rate: float | None = None,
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
        self.rounds = rounds
        self.rate = rate

    def settings(self, rate: float, columns: int) -> dict[str, Any]:
        task, ours = self.task, ("task", "work", "most_rounds", "rounds", "rate")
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
        passes = rows * (columns * 2e-9 + 5e-8) * np.log2(self.num_leaves) / 4
        return 2e-5 * self.num_leaves + passes + scans * 1e-8

    def dataset(self, data: tuple, settings: dict[str, Any]) -> lightgbm.Dataset:
        matrix, y, weights = data
        weights = None if (weights == 1).all() else weights
        return lightgbm.Dataset(
            matrix, y, None, weights, params=settings, categorical_feature=self.labels_
        )

    def best_rounds(self, data: tuple, splits: list, rate: float, most: int, until: float) -> int:
        settings = self.settings(rate, data[0].shape[1])
        whole, boosters = self.dataset(data, settings).construct(), []
        for fit, held in splits:
            boosters.append(lightgbm.Booster(settings, whole.subset(fit.tolist())))
            boosters[-1].add_valid(whole.subset(held.tolist()), "held")
        best, lowest = 4, np.inf
        for rounds in range(4, most + 4, 4):
            for booster in boosters * 4:
                booster.update()
            loss = sum(booster.eval_valid()[0][2] for booster in boosters)
            if loss < lowest:
                best, lowest = rounds, loss
            if rounds > 1.25 * best + 15 or time.perf_counter() > until:
                break
        return best

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> int:
        settings = self.settings(rate, data[0].shape[1])
        self.booster_ = lightgbm.Booster(settings, self.dataset(data, settings))
        for _ in range(rounds):
            self.booster_.update()
            if time.perf_counter() > until:
                rounds = self.booster_.current_iteration()
                break
        self.booster_.free_dataset()
        self.feature_importances_ = self.booster_.feature_importance("gain")
        return rounds

    def raw_outputs(self, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(self.booster_.predict(matrix, num_threads=1))


def build(task: Any) -> LightGBM:
    return LightGBM(task)
