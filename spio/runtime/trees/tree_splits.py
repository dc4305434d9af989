"""The splits of many trees, as tests that a whole batch of rows takes at once."""

from typing import TypedDict

import numpy as np


class Tests(TypedDict):
    count: int
    numeric: list[tuple]  # a column, its tests' numbers, their thresholds, whether blanks pass
    categorical: list[tuple]  # a column, its tests' numbers, whether each code passes each


def distinct_tests(
    columns: np.ndarray, thresholds: np.ndarray, blanks: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, Tests]:
    """The number of each split's test, and each distinct test once.

    A quantity passes if it is above the threshold, and a blank as `blanks` says. The splits in
    `members[0]` test instead whether a category is among their codes in `members[1]`.
    """
    asked, tests = np.full(len(columns), -1, np.int32), Tests(count=0, numeric=[], categorical=[])
    for column in np.unique(columns):
        splits = np.flatnonzero(columns == column)
        pairs = members[:, columns[members[0]] == column]
        if pairs.size:
            within = np.zeros((len(splits), pairs[1].max() + 1), bool)
            within[np.searchsorted(splits, pairs[0]), pairs[1]] = True
            keys = np.packbits(within, axis=1)
            keys = keys.view(f"V{keys.shape[1]}").ravel()
        else:
            keys = 2 * thresholds[splits].view(np.int32).astype(int) + blanks[splits]
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        part, kept = slice(tests["count"], tests["count"] + len(firsts)), splits[firsts]
        asked[splits], tests["count"] = part.start + places, part.stop
        if pairs.size:
            tests["categorical"].append((column, part, within[firsts].T))
        else:
            tests["numeric"].append((column, part, thresholds[kept], blanks[kept]))
    return asked, tests


def passing_rows(tests: Tests, rows: np.ndarray) -> np.ndarray:
    """For each test, a bit for each row: 1 if it passes. No row passes one more, the last."""
    cells = np.zeros((rows.shape[1], (len(rows) // 64 + 1) * 64), np.float32)
    cells[:, : len(rows)] = rows.T
    passing = np.zeros((tests["count"] + 1, cells.shape[1] // 64), np.uint64)
    for column, part, thresholds, blanks in tests["numeric"]:
        passing[part] = _packed(cells[column] > thresholds[:, None])
        if (blank := np.isnan(cells[column])).any():
            passing[part][blanks] |= _packed(blank)
    for column, part, within in tests["categorical"]:
        found = cells[column] == np.arange(len(within), dtype=np.float32)[:, None]
        for code in np.flatnonzero(found.any(axis=1)):
            passing[part][within[code]] |= _packed(found[code])
    return passing


def _packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, axis=-1).view(np.uint64)
