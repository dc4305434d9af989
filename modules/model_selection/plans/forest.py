"""A forest averages many deep, random trees, where boosting adds shallow ones.

It helps on small, noisy tables, and where rows have near twins.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from ...common.plans.targets import target_columns
from .design_matrix import DesignMatrix
from .learner import Learner
from .target_scale import TargetScale

TREES = 80
LEAF_ROWS = 2

QUICK = {"trees": 5}
SPACE = {
    "leaf_rows": {"low": 1, "high": 20, "log": True},
    "max_features": {"low": 0.1, "high": 1.0},
    "extra_trees": {"choices": [False, True]},
}


@dataclass(eq=False)
class Forest(Learner):
    """Classes are learnt as 0/1 columns: their squared error is the Gini impurity."""

    task: Any
    trees: int = TREES
    leaf_rows: int = LEAF_ROWS
    max_features: float = 0.4
    extra_trees: bool = True

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.design_ = DesignMatrix(X, levels=30)
        self.scale_ = None if self.task.n_classes else TargetScale(y)
        targets = target_columns(y, self.task.n_classes)
        self.shares_ = targets.mean(axis=0)
        self.forest_ = (ExtraTreesRegressor if self.extra_trees else RandomForestRegressor)(
            self.trees,
            min_samples_leaf=self.leaf_rows,
            max_features=self.max_features,
            random_state=self.task.seed,
        ).fit(self.design_(X), targets if targets.shape[1] > 1 else targets[:, 0], sample_weight)
        return self

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        inputs, trees = self.design_(X), self.forest_.estimators_
        values = np.asarray(sum(tree.predict(inputs, check_input=False) for tree in trees))
        values = values / len(trees)
        # No class is ever ruled out: a log loss would not forgive it. The share is not tuned.
        return self.scale_.inverse(values) if self.scale_ else 0.995 * values + 0.005 * self.shares_


def build(task: Any) -> Forest:
    return Forest(task)
