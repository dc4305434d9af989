"""Ranks hundreds of related features on a sample, for less than it costs to race one plan."""

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np
import pandas as pd

from spio.core.journal import Journal
from spio.core.task import Related, Table
from spio.data.leaks import find_leaks
from spio.runtime.encoding import encode, learn_encoding, original_names
from spio.runtime.errors import PlanError
from spio.runtime.phrases import listed
from spio.workers.executor import Done, Executor, Job

_ROWS, _CELLS = 12_000, 5_000_000  # of the sample, at most
_RANKED = 120
_ALIKE = 0.985  # the rank correlation from which a second feature adds nothing
_CLEAR = 2.5  # the t statistic that a linear model asks of a further feature


class Screen:
    """It reads the labels of `rows` alone, and tells agents an order, never a score."""

    def __init__(
        self, table: Table, related: Related, rows: np.ndarray, executor: Executor, journal: Journal
    ) -> None:
        self.tables, self.dated = related.profiles, related.links.dated
        self._table, self._related, self._executor, self._journal = (
            table,
            related,
            executor,
            journal,
        )
        self._rows = np.random.default_rng(0).permutation(rows)

    def means(self, queries: Mapping[str, str], rows: int) -> dict[str, float]:
        """Over so many main rows."""
        columns = self._related.computed(queries, self._table.rows[self._rows[:rows]])
        return {name: float(np.nan_to_num(values).mean()) for name, values in columns.items()}

    def ranking(self, queries: Mapping[str, str], rows: int) -> list[str]:
        """The names of those that add most to the table's own columns, going by so many rows."""
        rows = min(rows, _ROWS, _CELLS // max(1, len(queries)))
        table = self._table.take(np.sort(self._rows[:rows]))
        try:
            columns = pd.DataFrame(self._related.computed(queries, table.rows))
        except PlanError as error:
            self._journal.warn(f"The related tables could not be screened. {error.reason}")
            return []
        given = {"own": table.X.iloc[:, :100], "new": columns, "y": table.y}
        ending = self._executor.run(Job(f"{__name__}:rank", given, self._related.seconds))
        if not isinstance(ending, Done):
            self._journal.warn(f"The related tables could not be screened. {ending.reason}")
            return []
        order = np.arange(len(table)) if table.times is None else table.times.argsort(kind="stable")
        leading = {name: columns[name].to_numpy() for name in ending.value[:8]}
        if leaks := find_leaks(leading, table.y, order, table.groups).certain:
            self._journal.warn(
                f"{listed(leaks, 3)} alone can give the target away, which may be a leak. Leave "
                "out what is not known in time, with data.tables.NAME.drop or .time."
            )
        return list(ending.value)


def rank(own: pd.DataFrame, new: pd.DataFrame, y: np.ndarray) -> list[str]:
    """A worker's job. A linear model and small trees pick in turn, as each misses the other's."""
    import lightgbm

    frame = pd.concat([own.set_axis(map(str, range(own.shape[1])), axis=1), new], axis=1)
    encoding = learn_encoding(frame)
    X, names = encode(frame, encoding), np.array(original_names(encoding))
    offered = np.isin(names, new.columns)
    if y.dtype.kind == "f":
        targets = (y - y.mean())[:, None] / (y.std() or 1.0)
    else:
        targets = (y[:, None] == np.argsort(-np.bincount(y))[: min(4, y.max())]).astype(float)
    settings = {"learning_rate": 0.08, "num_leaves": 8, "max_bin": 15, "feature_fraction": 0.25}
    settings |= {"min_data_in_leaf": min(40, len(y) // 10 + 1), "max_cat_threshold": 8}
    settings |= {"num_threads": 1, "verbose": -1, "force_col_wise": True}
    gains, rounds = np.zeros(len(names)), 120 // targets.shape[1]
    for target in targets.T:
        gains += lightgbm.train(settings, lightgbm.Dataset(X, target), rounds).feature_importance(
            "gain"
        )
    ranks = X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).rank(pct=True)
    Z = ranks.fillna(0.5).to_numpy(np.float32)
    Z = Z - Z.mean(axis=0)
    Z /= np.linalg.norm(Z, axis=0) + 1e-9
    by_trees = [at for at in np.argsort(-gains, kind="stable") if gains[at] > 0]
    picked: list[int] = []
    for pair in zip_longest(_forward(Z, targets), by_trees):
        for at in pair:
            fresh = at is not None and offered[at] and len(picked) < _RANKED
            if fresh and at not in picked and (np.abs(Z[:, at] @ Z[:, picked]) < _ALIKE).all():
                picked.append(at)
    return names[picked].tolist()


def _forward(Z: np.ndarray, targets: np.ndarray) -> list[int]:
    """Forward selection by least squares, among columns of mean 0 and length 1."""
    left, residuals, picked = Z.copy(), (targets - targets.mean(axis=0)).astype(np.float32), []
    for _ in range(min(30, Z.shape[1])):
        gains = ((residuals.T @ left) ** 2).sum(axis=0) / (np.einsum("ij,ij->j", left, left) + 0.02)
        if gains[best := int(gains.argmax())] * len(Z) <= _CLEAR**2 * (residuals**2).sum():
            break
        picked.append(best)
        axis = left[:, best] / np.linalg.norm(left[:, best])
        residuals -= np.outer(axis, axis @ residuals)
        left -= np.outer(axis, axis @ left)
    return picked
