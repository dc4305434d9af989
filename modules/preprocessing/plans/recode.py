"""Fills blanks, pools or counts levels, clips outliers or rescales: as its constants say."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.pipeline import Pipeline, make_pipeline

from ...common.plans.step import Step
from .imputation import Impute
from .powers import PowerTarget

PLACEHOLDERS: dict[str, float] = {}  # a number that stands for a blank, by column
IMPUTED: list[str] = []
POOLED: list[str] = []
COUNTED: list[str] = []  # labels whose frequency is added
CLIPPED: list[str] = []
SCALED: list[str] = []
TARGET: dict[str, float] = {}


class Recode(Step):
    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.counts_ = {name: X[name].value_counts() for name in (*POOLED, *COUNTED)}
        self.limits_ = {name: X[name].quantile([0.01, 0.99]).tolist() for name in CLIPPED}
        self.scales_ = {name: normal_scores(X[name]) for name in SCALED}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        rows = {
            name: counts.reindex(X[name], fill_value=0) for name, counts in self.counts_.items()
        }
        new = {f"{name} frequency": np.log1p(rows[name].to_numpy(float)) for name in COUNTED}
        for name in POOLED:
            new[name] = X[name].where((rows[name].to_numpy() >= 10) | X[name].isna(), "(rare)")
        new |= {name: X[name].clip(*limits) for name, limits in self.limits_.items()}
        for name, scale in self.scales_.items():
            new[name] = np.where(X[name].isna(), np.nan, np.interp(X[name], *scale))
        return X.assign(**new)


def normal_scores(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Some of the values, and where their ranks fall in a normal distribution."""
    known = np.sort(cells.dropna().to_numpy()) if cells.count() else np.zeros(1)
    values = np.unique(np.quantile(known, np.linspace(0, 1, 101)))
    ranks = sum(np.searchsorted(known, values, side) for side in ("left", "right")) / 2
    return values, ndtri((ranks + 1) / (len(known) + 2))


def build(task: Any) -> Pipeline:
    steps = [Impute(IMPUTED, PLACEHOLDERS)] if IMPUTED else []
    return make_pipeline(*steps, Recode())


def build_target(task: Any) -> PowerTarget | None:
    return PowerTarget(**TARGET) if TARGET else None
