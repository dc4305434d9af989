"""Blanks, filled from the other columns."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from ...common.plans.step import Step, with_columns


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
        inputs = self.inputs(X)
        for name in (name for name in self.columns if X[name].count()):
            known, others = X[name].notna(), inputs.drop(columns=name, errors="ignore")
            ranks = X[name][known].rank(pct=True)
            quantiles = X[name].quantile(np.linspace(0, 1, 51)).to_numpy()
            self.models_[name] = Ridge(3.0).fit(others[known].to_numpy(), ranks), quantiles
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.models_:
            return X
        X = self.blanked(X)
        inputs, filled = self.inputs(X), {}
        for name, (model, quantiles) in self.models_.items():
            ranks = model.predict(inputs.drop(columns=name, errors="ignore").to_numpy())
            guesses = np.interp(ranks, np.linspace(0, 1, len(quantiles)), quantiles)
            filled[name] = X[name].where(X[name].notna(), guesses)
        flags = {f"{name} was blank": X[name].isna().astype(float) for name in filled}
        return with_columns(X.assign(**filled), flags)

    def blanked(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{n: X[n].mask(X[n] == value) for n, value in self.placeholders.items()})

    def inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        new: dict[Any, Any] = {None: np.zeros(len(X))}
        for name, edges in self.edges_.items():
            new[name] = np.where(X[name].isna(), 0.5, np.searchsorted(edges, X[name]) / 21)
        for name, levels in self.levels_.items():
            new |= {f"{name} = {level}": (X[name] == level).astype(float) for level in levels}
        return pd.DataFrame(new, index=X.index)
