"""TabICL (Qu et al.) is a transformer that was trained to learn from a table as it reads it.

Its weights come from the folder that SPIO_WEIGHTS names, or else from the Hugging Face hub. It runs
on a GPU where there is one. The fitted model holds its training rows, and ignores their weights.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import tabicl
from sklearn.impute import SimpleImputer

from .learner import Learner, as_matrix, unit_weights

MOST_ROWS = 5000
VIEWS = 2

QUICK = {"most_rows": 200, "views": 1}
LASTING = True  # its worker stays alive, with the weights loaded


class LoadedOnce:
    def _load_model(self: Any) -> None:
        loaded = vars(tabicl).setdefault("loaded_by_spio", {})  # a plan's own module does not last
        if folder := os.environ.get("SPIO_WEIGHTS"):
            self.model_path, self.allow_auto_download = Path(folder, self.checkpoint_version), False
        if (key := (folder, self.checkpoint_version)) not in loaded:
            super()._load_model()  # type: ignore[misc]
            loaded[key] = self.model_
        self.model_ = loaded[key]


class Classifier(LoadedOnce, tabicl.TabICLClassifier):
    pass


class Regressor(LoadedOnce, tabicl.TabICLRegressor):
    pass


@dataclass(eq=False)
class Foundation(Learner):
    """It averages over `views` of the table, which differ in column order and scaling."""

    task: Any
    most_rows: int = MOST_ROWS
    views: int = VIEWS

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: Any = None) -> Self:
        rows = np.flatnonzero(unit_weights(sample_weight, len(y)))
        rows = np.random.default_rng(self.task.seed).permutation(rows)[: self.most_rows]
        # Left to TabICL, a column that is blank throughout a batch would change its predictions.
        self.imputer_ = SimpleImputer(add_indicator=True, keep_empty_features=True)
        self.inputs_, self.y_ = self.imputer_.fit_transform(as_matrix(X)[0][rows]), y[rows]
        return self

    def outputs(self, X: pd.DataFrame) -> np.ndarray:
        task, inputs = self.task, self.imputer_.transform(as_matrix(X)[0])
        kind = Classifier if task.n_classes else Regressor
        model = kind(n_estimators=self.views, random_state=task.seed, n_jobs=task.threads)
        model.fit(self.inputs_, self.y_)
        if not task.n_classes:
            return model.predict(inputs)
        proba = np.zeros((len(X), task.n_classes))
        proba[:, model.classes_] = model.predict_proba(inputs)
        return proba


def build(task: Any) -> Foundation:
    return Foundation(task)
