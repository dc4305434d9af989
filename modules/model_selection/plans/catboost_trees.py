"""CatBoost's symmetric trees are slow to fit, but resist overfitting on a small table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import catboost
import numpy as np
import pandas as pd

from .boosted import Boosted

FIT_SECONDS = 2.0

SPACE = {
    "depth": {"low": 3, "high": 8},
    "l2_leaf_reg": {"low": 0.5, "high": 30.0, "log": True},
    "random_strength": {"low": 0.1, "high": 5.0, "log": True},
}


@dataclass(eq=False)
class CatBoost(Boosted):
    task: Any
    learning_rate: float = 0.04
    fit_seconds: float = FIT_SECONDS
    most_rounds: int = 2000
    depth: int = 6
    l2_leaf_reg: float = 3.0
    random_strength: float = 1.0
    rounds_times_rate: float | None = None

    def new_booster(self, rate: float, rounds: int) -> catboost.CatBoost:
        task = self.task
        loss = {0: "MAE" if task.metric == "mae" else "RMSE", 2: "Logloss"}
        settings = {"loss_function": loss.get(task.n_classes, "MultiClass"), "depth": self.depth}
        settings |= {"learning_rate": rate, "iterations": rounds, "l2_leaf_reg": self.l2_leaf_reg}
        settings |= {"one_hot_max_size": 255, "border_count": 127, "random_seed": task.seed}
        settings |= {"thread_count": task.threads, "allow_writing_files": False, "verbose": False}
        return catboost.CatBoost(settings | {"random_strength": self.random_strength})

    def round_seconds(self, rows: int, columns: int) -> float:
        """Set for one core of a 2 GHz Xeon."""
        return 5e-4 + rows * (columns * 4e-9 + 1e-7) + 2**self.depth * columns * 8e-7

    def dataset(self, matrix: np.ndarray, y: Any = None, weights: Any = None) -> catboost.Pool:
        frame = pd.DataFrame(matrix).astype(dict.fromkeys(self.categorical_, int))
        return catboost.Pool(
            frame, y, cat_features=self.categorical_, weight=weights, thread_count=1
        )

    def losses(self, data: tuple, split: list, rate: float) -> Iterator[float]:
        fit, held = split
        held = held[np.isin(data[1][held], data[1][fit])] if self.task.n_classes else held
        pools = [self.dataset(*(values[rows] for values in data)) for rows in (fit, held)]
        model = self.new_booster(rate, 128).fit(pools[0], eval_set=pools[1])
        (curve,) = model.get_evals_result()["validation"].values()
        return iter(np.array(curve[3::4]) ** (1 if self.task.n_classes else 2))

    def train(self, data: tuple, rate: float, rounds: int, until: float) -> catboost.CatBoost:
        return self.new_booster(rate, rounds).fit(self.dataset(*data))

    def raw_scores(self, matrix: np.ndarray) -> np.ndarray:
        return self.booster_.predict(self.dataset(matrix), "RawFormulaVal", thread_count=1)


def build(task: Any) -> CatBoost:
    return CatBoost(task)
