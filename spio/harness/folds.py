"""Which rows each fit sees, and how many fits a path gets."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from spio.core.task import VERY_WIDE, Table, Task
from spio.runtime.errors import InputError
from spio.runtime.splits import Split, make_splits

ALL_ROWS = 999  # the "fold" of a refit
_ENOUGH_ROWS = 2600  # validation rows that tell good paths from middling ones
_AMPLE_ROWS = 10_000  # beyond which time is better spent on larger fits, and more paths
_RELATED_COLUMNS = 40  # that related tables are likely to add
_RACE_ROWS = 4000
_MOST_VALIDATION_ROWS = 30_000  # in a fold; more are better spent on training


@dataclass(frozen=True)
class Folds:
    """Folds are numbered from 0. A large table also has subsampled ones, from -1 downwards."""

    splits: dict[int, Split]
    race: tuple[int, ...]  # on which plans and settings are compared
    core: tuple[int, ...]  # a path that has them all may be chosen
    spare: tuple[int, ...]  # for the chosen paths, if time is left

    def rungs(self, folds: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Enough of `folds` to see a clear loser, then all of them."""
        rows = np.cumsum([len(self.splits[fold][1]) for fold in folds])
        first = min(int(np.searchsorted(rows, 1200)) + 1, 4)
        return [folds[:first], folds] if first + 1 < len(folds) else [folds]

    def never_validated(self) -> np.ndarray:
        """Training rows whose labels may choose among features without flattering any score."""
        held = np.concatenate([rows for _, rows in self.splits.values()])
        return np.setdiff1d(self.splits[0][0], held)


def first_of(fold: int) -> int:
    """The fold on which a model learns its settings for `fold`."""
    return -1 if fold < 0 else 0


def same_kind(folds: Collection[int]) -> tuple[int, ...]:
    """The whole folds among these, or else the subsampled ones. The two cannot be pooled."""
    return tuple(sorted(fold for fold in folds if first_of(fold) == first_of(max(folds))))


def make_folds(task: Task, table: Table, path_work: float, seed: int) -> Folds:
    """A path may cost `path_work` over all its folds, in the units of `_work_a_row`.

    The numbers here were set by hand on the tables of docs/benchmarks.md, and not measured singly.
    """
    rows, work = len(table), _work_a_row(task, _RELATED_COLUMNS if table.related else 0)
    affordable = path_work / (rows * work)
    count, core = _counts(rows, affordable)
    if table.times is not None:
        count = core = min(5, max(2, core))
    strata = table.y if table.strata is None else table.strata
    splits = make_splits(strata, count, seed, table.groups, table.times, table.gap)
    if not splits:
        raise InputError(
            "No rows can be held out for validation: data.group needs two or more groups, and "
            "data.time two or more moments"
            + ", further apart than data.gap" * bool(table.gap)
            + "."
        )
    if table.related and table.times is None:  # the other parts' rows screen the related features
        splits = splits[: max(1, 5 * len(splits) // 8)]
    elif table.times is None and rows < 1000 and affordable >= 48:  # to steady the scores
        splits += make_splits(strata, count, seed + 1, table.groups)
        core = len(splits)
    core = min(core, len(splits))
    rng = np.random.default_rng(seed)
    # Shuffled, so that a validation row's place says nothing about its label.
    numbered = {k: (fit, rng.permutation(held)) for k, (fit, held) in enumerate(splits)}
    held_rows = np.cumsum([len(held) for _, held in splits])
    race = tuple(range(min(core, count, int(np.searchsorted(held_rows, _RACE_ROWS)) + 1)))
    sample = max(1500, int(0.6 * path_work / work))
    if sample < 0.35 * len(splits[0][0]):
        race = (-1, -2)[: len(splits)]
        for fold in race:
            fit, held = numbered[-fold - 1]
            numbered[fold] = np.sort(rng.permutation(fit)[:sample]), held[: min(2 * sample, 8000)]
    return Folds(numbered, race, tuple(range(core)), tuple(range(core, min(len(splits), 8))))


def _work_a_row(task: Task, more_columns: int) -> float:
    width = more_columns + sum(60 if kind == "text" else 1 for kind in task.columns.values())
    if len(task.columns) > VERY_WIDE:
        width = 100 + width // 30
    return float((width + 15) * (len(task.classes) ** 0.8 if task.kind == "multiclass" else 1))


def _counts(rows: int, affordable: float) -> tuple[int, int]:
    """Into how many parts to cut the rows, and how many of those each path predicts.

    Where all cannot be afforded, a few fits on seven eighths of the rows beat more fits on fewer.
    """
    count = max(8, min(20, rows // _MOST_VALIDATION_ROWS))
    enough, ample = (-(-wanted * count // rows) for wanted in (_ENOUGH_ROWS, _AMPLE_ROWS))
    core = max(min(round(affordable / 2), ample), enough, 2)
    if core <= 4 or affordable >= 6:
        return count, count if core >= count - 1 else core
    return 5, 5 if affordable >= 2.5 else 3 if affordable >= 1 else 2
