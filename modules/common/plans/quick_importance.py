"""A quick first model."""

from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from .tree_columns import tree_columns


def quick_importance(
    X: pd.DataFrame, y: Any, n_classes: int, seed: int
) -> tuple[Any, Any, np.ndarray]:
    """Fit a few small trees to a sample of the rows, to see what matters and what is left.

    Gives each column's share of the gain, the sample's positions, and its residuals.
    """
    size = int(np.clip(400_000 / X.shape[1] / max(1, n_classes / 2), 1500, 6000))
    rows = np.sort(np.random.default_rng(seed).permutation(len(X))[:size])
    X, y = X.iloc[rows], np.asarray(y)[rows]
    columns, labels = tree_columns(X)
    settings = {"objective": "l2", "learning_rate": 0.25, "num_leaves": 10, "max_bin": 31}
    settings |= {"min_data_in_leaf": min(20, len(y) // 10 + 1), "feature_fraction": 0.6}
    settings |= {"num_threads": 1, "verbose": -1, "seed": seed, "force_col_wise": True}
    if n_classes > 2:
        y = np.minimum(np.argsort(np.argsort(-np.bincount(y), kind="stable"))[y], 7)
        settings |= {"objective": "multiclass", "num_class": max(2, int(y.max()) + 1)}
    else:
        y = (y - y.mean()) / (y.std() or 1.0)
    matrix = np.column_stack(columns).astype(float)
    data = lightgbm.Dataset(matrix, y, categorical_feature=labels)
    booster = lightgbm.train(settings, data, 15 if n_classes > 2 else 30)
    fitted = np.asarray(booster.predict(matrix, num_threads=1)).reshape(len(y), -1)
    truth = np.eye(fitted.shape[1])[y] if n_classes > 2 else y[:, None]
    gains = booster.feature_importance("gain") + 1e-12
    return pd.Series(gains / gains.sum(), index=X.columns), rows, truth - fitted
