"""What a quick model leaves of the target."""

import lightgbm
import numpy as np
import pandas as pd

from ...common.plans.tree_columns import tree_columns


def tree_inputs(X: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """A matrix, which has a column even if `X` has none, and which of its columns are labels."""
    columns, labels = tree_columns(X)
    return np.column_stack([*columns, np.zeros(len(X))]).astype(float), labels


def residuals(
    matrix: np.ndarray,
    labels: list[int],
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Of a few small trees for each target, on the rows that they were fitted to."""
    settings = {"objective": "l2", "learning_rate": 0.25, "num_leaves": 8, "max_bin": 31}
    settings |= {"num_threads": 1, "verbose": -1, "force_col_wise": True}
    data = lightgbm.Dataset(matrix, targets[:, 0], weight=weights, categorical_feature=labels)
    left = np.empty(targets.shape)
    for index, target in enumerate(targets.T):
        booster = lightgbm.train(settings, data.set_label(target), 25)
        left[:, index] = target - booster.predict(matrix, num_threads=1)
    return left
