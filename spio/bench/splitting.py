"""A cell's training and test rows. They depend on the table and the seed, never on the variant."""

from dataclasses import replace

import numpy as np

from spio.bench.cell import CellTrial
from spio.core.settings.data import read_options
from spio.core.task import Table
from spio.data.prepare import prepare, read_hints
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable, read_table
from spio.runtime.splits import Split, make_splits

_PARTS = 5
_TIME_BLOCKS = 3  # of the last three fifths, so that the latest is a fifth too


def split_table(trial: CellTrial) -> tuple[RawTable, RawTable, np.ndarray]:
    """The training rows, the test rows, and the latter's positions in the file."""
    data, memory_gb = trial.settings.data, trial.settings.budget.memory_gb
    assert data.path is not None
    raw = read_table(data.path, read_options(data), read_hints(data, memory_gb))
    frame = raw.frame
    if trial.official is None:
        # Only for the targets, groups and times: the run learns its own schema from its own rows.
        whole = prepare(raw, data, memory_gb=memory_gb)
        train, test = own_split(whole.table, trial.settings.seed)
    else:
        train, test = trial.official
        if max(train.max(), test.max()) >= len(frame):
            raise InputError(f"The official folds need more than the table's {len(frame)} rows.")

    def part(rows: np.ndarray) -> RawTable:
        return replace(raw, frame=frame.iloc[rows].reset_index(drop=True))

    return part(train), part(test), test


def own_split(table: Table, seed: int) -> Split:
    """Seeds 0 to 4 are the folds of one cross-validation, 5 to 9 those of another, and so on."""
    if table.times is None:
        splits = make_splits(table.y, _PARTS, seed // _PARTS, table.groups)
    else:
        splits = make_splits(table.y, _TIME_BLOCKS, 0, table.groups, table.times, table.gap)[:1]
    if not splits:
        raise InputError(
            "No rows can be held out for a test: data.group needs two or more groups, and "
            "data.time two or more moments."
        )
    train, test = splits[seed % _PARTS % len(splits)]
    return np.sort(table.rows[train]), np.sort(table.rows[test])
