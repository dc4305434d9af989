"""Blanks, filled from the other columns."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from ...common.plans.step import Step, with_columns

RANKS = np.linspace(0, 1, 51)


class Impute(Step):
    """Fills `columns` by a linear model of the others' ranks and levels, and flags where it did."""

    def __init__(self, columns: list[str], placeholders: dict[str, float]) -> None:
        self.columns = columns
        self.placeholders = placeholders

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        X, self.models_ = self.blanked(X.iloc[:: len(X) // 10_000 + 1]), {}
        used = X.iloc[:, :60]
        numbers = used.select_dtypes("number").dropna(axis=1, how="all")
        self.edges_ = {n: np.nanquantile(c, np.linspace(0, 1, 21)) for n, c in numbers.items()}
        labels = {n: c.value_counts() for n, c in used.items() if c.dtype.kind == "O"}
        self.levels_ = {n: list(counts.index[counts > 9][:8]) for n, counts in labels.items()}
        inputs = self.inputs(X, np.arange(len(X)))
        for name in (name for name in self.columns if X[name].count()):
            known = X[name].notna().to_numpy()
            model = Ridge(3.0).fit(others(inputs, name)[known], X[name][known].rank(pct=True))
            quantiles = X[name].quantile(RANKS).to_numpy()
            self.models_[name] = model.coef_, model.intercept_, quantiles
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.models_:
            return X
        X = self.blanked(X)
        filled = {name: np.array(X[name], float) for name in self.models_}
        blank = {name: np.isnan(values) for name, values in filled.items()}
        if len(rows := np.flatnonzero(np.any([*blank.values()], axis=0))):
            inputs = self.inputs(X, rows)
            for name, (slopes, intercept, quantiles) in self.models_.items():
                ranks = others(inputs, name)[blank[name][rows]] @ slopes + intercept
                filled[name][blank[name]] = np.interp(ranks, RANKS, quantiles)
        flags = {f"{name} was blank": blank[name].astype(float) for name in filled}
        return with_columns(X.assign(**filled), flags)

    def blanked(self, X: pd.DataFrame) -> pd.DataFrame:
        placeholders = self.placeholders.items()
        return X.assign(**{n: np.where(X[n].values == v, np.nan, X[n]) for n, v in placeholders})

    def inputs(self, X: pd.DataFrame, rows: np.ndarray) -> dict[Any, np.ndarray]:
        new: dict[Any, np.ndarray] = {None: np.zeros(len(rows))}
        for name, edges in self.edges_.items():
            values = np.asarray(X[name], float)[rows]
            new[name] = np.where(np.isnan(values), 0.5, np.searchsorted(edges, values) / 21)
        for name, levels in self.levels_.items():
            labels = X[name].array[rows].to_numpy(object, na_value=None)
            new |= {(name, level): labels == level for level in levels}
        return new


def others(inputs: dict[Any, np.ndarray], name: str) -> np.ndarray:
    return np.column_stack([values for key, values in inputs.items() if key != name])
