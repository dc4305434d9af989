"""Adds the columns that a list of small ideas give."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted, numbered
from .levels import Levels, shrunk_means

_FEW_LEVELS = 8  # which trees split on well enough without a target mean


class IdeaStack(CrossFitted):
    """An idea is a function of the rows, or a class with `fit` and `transform`.

    If its `fit` takes the target, a training row's columns come from fits on other rows. A column
    of many labels also gives each label's count and its mean target, learnt in the same way.
    """

    def __init__(self, ideas: list, task: Any) -> None:
        self.ideas = ideas
        self.task = task

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        self.fitted_: list = []
        new = self.joined(X, [self.learn(idea, X, pd.Series(y)) for idea in self.ideas])
        labels = [name for name, cells in new.items() if cells.dtype.kind == "O"]
        keys = [[name] for name in labels if new[name].nunique() > _FEW_LEVELS]
        self.levels_, self.tables_ = Levels(new, keys), []
        targets, weights, blocks = self.targets(y), self.weights(len(X)), []
        targets = targets - weights @ targets / weights.sum()
        for codes, levels in zip(self.levels_.codes(new), self.levels_.levels, strict=True):
            block = np.zeros((len(X), 1 + targets.shape[1]))
            for fit, held in self.splits():
                size = len(levels) + 1  # the last row, of zeros, is for unseen labels
                shares = np.bincount(codes[fit], weights[fit], size) / weights[fit].sum()
                table = np.c_[shares, shrunk_means(codes[fit], targets[fit], weights[fit], size)]
                block[held] = table[codes[held]]
            self.tables_.append(table)
            blocks.append(block)
        return self.output(X, new, blocks)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = self.joined(X, [idea_columns(fitted, X) for fitted in self.fitted_])
        pairs = zip(self.tables_, self.levels_.codes(new), strict=True)
        return self.output(X, new, [table[codes] for table, codes in pairs])

    def learn(self, idea: Any, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
        if not hasattr(idea, "fit"):
            self.fitted_.append(idea)
            return idea_columns(idea, X)
        supervised = len(inspect.signature(idea.fit).parameters) > 2

        def fitted(rows: Any) -> Any:
            learner = idea()
            given = (X, y) if supervised else (X,)
            learner.fit(*(part.iloc[rows].reset_index(drop=True) for part in given))
            return learner

        self.fitted_.append(fitted(slice(None)))
        if not (supervised and self.task.splits):
            whole = idea_columns(self.fitted_[-1], X)
            return whole.iloc[:0].reindex(X.index) if supervised else whole
        parts = [idea_columns(fitted(fit), X.iloc[held]) for fit, held in self.task.splits]
        return pd.concat(parts).reindex(X.index)  # the earliest rows in time stay blank

    def joined(self, X: pd.DataFrame, frames: list[pd.DataFrame]) -> pd.DataFrame:
        new: dict[str, pd.Series] = {}
        for idea, frame in zip(self.ideas, frames, strict=True):
            for name, cells in frame.items():
                taken = name in X.columns or name in new
                new[f"{name} ({idea.__name__})" if taken else str(name)] = cells
        return pd.DataFrame(new, index=X.index)

    def output(self, X: pd.DataFrame, new: pd.DataFrame, blocks: list) -> pd.DataFrame:
        columns: dict[str, Any] = dict(new.items())
        for (name,), block in zip(self.levels_.keys, blocks, strict=True):
            del columns[name]
            columns[f"{name} share"] = block[:, 0]
            columns |= numbered(f"{name} target mean", block[:, 1:])
        return with_columns(X, columns)


def idea_columns(idea: Any, X: pd.DataFrame) -> pd.DataFrame:
    rows = X.reset_index(drop=True)
    made = getattr(idea, "transform", idea)(rows.copy())
    frame = pd.DataFrame(made.to_frame() if isinstance(made, pd.Series) else made)
    if len(frame) != len(X):
        raise ValueError(f"The idea was given {len(X)} rows and returned {len(frame)}.")
    frame = frame.reindex(rows.index).infer_objects().set_axis(X.index)
    return frame.astype(dict.fromkeys(frame.select_dtypes(["bool", "boolean"]), float))


def build(task: Any) -> IdeaStack:
    return IdeaStack(IDEAS, task)  # type: ignore[name-defined]  # noqa: F821
