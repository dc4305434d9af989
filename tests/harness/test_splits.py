import numpy as np
import pandas as pd
import pytest

from spio.core.task import Table, Task
from spio.harness.folds import make_folds
from spio.runtime.errors import InputError
from spio.runtime.splits import make_splits
from spio.search.scheduler import Capacity

TASK = Task("regression", "y", {"x": "numeric"}, ())


def table(rows, **governing):
    y = np.random.default_rng(0).normal(size=rows)
    return Table(pd.DataFrame({"x": y}), y, np.arange(rows), **governing)


@pytest.mark.parametrize("seed", range(30))
def test_no_split_shares_a_row_or_a_group_or_looks_ahead(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(60, 500))
    y = rng.integers(0, 3, rows) if seed % 2 else rng.normal(size=rows)
    groups = rng.integers(0, rng.integers(6, 200), rows) if seed % 3 else None
    times = rng.integers(0, 40, rows).astype(float) if seed % 5 < 2 else None
    splits = make_splits(y, 5, seed, groups, times)
    assert len(splits) >= 2
    for fit, held in splits:
        assert not set(fit) & set(held)
        assert groups is None or not set(groups[fit]) & set(groups[held])
        assert times is None or times[fit].max() < times[held].min()
    held = np.concatenate([held for _, held in splits])
    assert len(set(held)) == len(held)
    assert times is not None or len(held) == rows


def test_classes_are_balanced_across_folds():
    y = np.repeat([0, 1], [90, 10])
    assert [y[held].sum() for _, held in make_splits(y, 5, 0)] == [2] * 5


def test_a_large_table_is_raced_on_subsamples_of_its_folds():
    folds = make_folds(TASK, table(300_000), Capacity(20).path_work, seed=0)
    fit, held = folds.splits[folds.race[0]]
    assert len(fit) < 30_000
    assert set(fit) < set(folds.splits[0][0]) and set(held) < set(folds.splits[0][1])


def test_a_small_table_gets_repeated_folds():
    folds = make_folds(TASK, table(300), Capacity(60).path_work, seed=0)
    held = np.concatenate([folds.splits[fold][1] for fold in folds.core])
    assert set(np.bincount(held)) == {2}


def test_one_group_cannot_be_validated():
    with pytest.raises(InputError, match="two or more groups"):
        make_folds(TASK, table(50, groups=np.zeros(50, int)), Capacity(60).path_work, 0)
