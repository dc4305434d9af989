"""Small boosted trees on a fold's leading features, to compare with and without new columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spio.runtime.pipeline import Labels, Prefix, Recipe, apply_model, fit_model

_CODE = """
from lightgbm import LGBMClassifier, LGBMRegressor

def build(task):
    trees = LGBMRegressor if task.kind == "regression" else LGBMClassifier
    return trees(
        n_estimators=40, learning_rate=0.15, num_leaves=12, max_bin=63, reg_lambda=1.0,
        n_jobs=1, force_col_wise=True, verbose=-1,
    )
"""
_LEADING = 30


class QuickModel:
    def __init__(
        self,
        recipe: Recipe,
        prefix: Prefix,
        frames: tuple[pd.DataFrame, pd.DataFrame],
        labels: Labels,
        ranking: list[str],
    ) -> None:
        """`frames` are the encoded training and validation rows. `ranking` has the plans' names."""
        encoded = dict(zip(prefix["names"], frames[0].columns, strict=True))
        leading = [encoded[name] for name in ranking if name in encoded] or [*encoded.values()]
        columns = list(dict.fromkeys([*prefix["offsets"], *leading[:_LEADING]]))
        self._frames = [frame[columns] for frame in frames]
        self._recipe = replace(recipe, code={"model_selection": _CODE}, params={})
        self._prefix, self._labels = prefix, labels

    def predictions(self, *new: pd.DataFrame) -> np.ndarray:
        """For the validation rows, with these further columns of both frames, or with none."""
        X, held = self._frames
        if new:
            X, held = X.join(new[0].add_prefix("new_")), held.join(new[1].add_prefix("new_"))
        model = fit_model(self._recipe, self._prefix, X, self._labels)
        return apply_model(self._recipe, self._prefix, model, held)
