"""Sums trees for a batch of rows, holding each set of rows as one bit a row.

So a split takes one AND for 64 rows, and nothing branches. Every row starts in slot 0; a tree's
split k moves those that pass its test from the slot `parents[k]` to the slot k + 1.
"""

from typing import TypedDict

import numpy as np

from .tree_splits import Tests, passing_rows

# Blocks that stay in the processor's cache. Neighbouring sizes were timed, but not this pair.
ROWS_AT_ONCE = 8192
CELLS_AT_ONCE = 1_000_000  # trees times rows


class Trees(TypedDict):
    sizes: np.ndarray  # each tree's number of splits
    tests: Tests
    parents: np.ndarray  # by split and tree
    asked: np.ndarray  # the test's number, by split and tree
    values: np.ndarray  # by tree and slot
    outputs: int  # the columns among which the trees take turns


def make_trees(
    sizes: np.ndarray,
    splits: tuple[np.ndarray, Tests],
    no: np.ndarray,
    yes: np.ndarray,
    leaves: np.ndarray,
    outputs: int,
) -> Trees:
    """The arguments run through all the trees, whose splits come parents first.

    `splits` is from `distinct_tests`. A child, for `no` or `yes`, is a split's number in its tree,
    or -1 less a leaf's.
    """
    most, trees = sizes.max(), np.arange(len(sizes))
    real = np.arange(most + 1) <= sizes[:, None]
    table = np.full((3, len(sizes), most), [[[most]], [[most]], [[-1]]], np.int32)
    table[:, real[:, 1:]] = no, yes, splits[0]
    slots = np.zeros((len(sizes), 2 * most + 2), np.int32)  # of the splits, a spare, the leaves
    for split in range(most):
        slots[trees, table[0, :, split]] = slots[:, split]
        slots[trees, table[1, :, split]] = split + 1
    values = np.zeros(real.shape)
    values[trees.repeat(sizes + 1), slots[:, :most:-1][real]] = leaves
    parents, asked = slots[:, :most].T.copy(), table[2].T.copy()
    return Trees(
        sizes=sizes, tests=splits[1], parents=parents, asked=asked, values=values, outputs=outputs
    )


def tree_sums(trees: Trees, matrix: np.ndarray) -> np.ndarray:
    batches = np.array_split(matrix, len(matrix) // ROWS_AT_ONCE + 1)
    return np.vstack([_sums(trees, rows) for rows in batches])


def _sums(trees: Trees, rows: np.ndarray) -> np.ndarray:
    passing, values, outputs = passing_rows(trees["tests"], rows), trees["values"], trees["outputs"]
    total = np.zeros((outputs, 64 * passing.shape[1]))
    rounds = max(1, CELLS_AT_ONCE // total.size)
    # A value and its index take far more room than a bit, so fewer are looked up at a time.
    many, few = outputs * rounds, outputs * max(1, rounds // 24)
    for first in range(0, len(values), many):
        slots = _final_slots(trees, passing, slice(first, first + many))
        starts = values.shape[1] * np.arange(first, first + len(slots))[:, None]
        for at in range(0, len(slots), few):
            indices = slots[at : at + few] + starts[at : at + few]
            total += values.take(indices, mode="wrap").reshape((-1, *total.shape)).sum(0)
    return total.T[: len(rows)]


def _final_slots(trees: Trees, passing: np.ndarray, some: slice) -> np.ndarray:
    """Where each row ends, in each of some trees."""
    sizes, words = trees["sizes"][some], passing.shape[1]
    count, most = len(sizes), int(sizes.max())
    sets = np.empty((most + 1, count, words), np.uint64)
    sets[0] = ~np.uint64(0)
    flat, parents = sets.reshape(-1, words), trees["parents"][:, some] * count + np.arange(count)
    for moved, parent, test in zip(sets[1:], parents, trees["asked"][:, some], strict=False):
        staying = flat.take(parent, axis=0)
        np.bitwise_and(staying, passing.take(test, axis=0), out=moved)
        staying ^= moved
        flat[parent] = staying
    # A binary digit at a time: the highest is 1 in the upper half of the slots.
    slots = np.zeros((count, 64 * words), np.min_scalar_type(most))
    for digit in reversed(range(most.bit_length())):
        sets, upper = sets[: 1 << digit], sets[1 << digit :]
        slots += slots
        slots += np.unpackbits(np.bitwise_or.reduce(upper).view(np.uint8), axis=1)
        sets[: len(upper)] |= upper
    return slots
