"""Boosted trees as plain arrays, which predict a batch many times faster than their libraries."""

import numpy as np

from .questions import Questions

ROWS_AT_ONCE = 8192
CELLS_AT_ONCE = 1_000_000  # trees times rows, to stay in the processor's cache


class Trees:
    """The sum of trees that take turns among `outputs` columns.

    A set of rows is held as one bit a row, so a cut takes one AND for 64 rows, and nothing
    branches. Every row starts at place 0; a tree's cut k moves those that answer yes from the
    place `parents[k]` to the place k + 1.

    The arguments run through all the trees. `sizes` counts each one's cuts, which come parents
    first. A child, for `no` or `yes`, is a cut's number in its tree, or -1 less a leaf's.
    """

    def __init__(
        self,
        sizes: np.ndarray,
        questions: Questions,
        no: np.ndarray,
        yes: np.ndarray,
        leaves: np.ndarray,
        outputs: int,
    ) -> None:
        self.sizes, self.questions, self.outputs = sizes, questions, outputs
        most, trees = sizes.max(), np.arange(len(sizes))
        real = np.arange(most + 1) <= sizes[:, None]
        table = np.full((3, len(sizes), most), [[[most]], [[most]], [[-1]]], np.int32)
        table[:, real[:, 1:]] = no, yes, questions.asked
        places = np.zeros((len(sizes), 2 * most + 2), np.int32)  # of the cuts, a spare, the leaves
        for cut in range(most):
            places[trees, table[0, :, cut]] = places[:, cut]
            places[trees, table[1, :, cut]] = cut + 1
        self.parents, self.asked = places[:, :most].T.copy(), table[2].T.copy()
        self.values: np.ndarray = np.zeros(real.shape)
        self.values[trees.repeat(sizes + 1), places[:, :most:-1][real]] = leaves

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        batches = np.array_split(matrix, len(matrix) // ROWS_AT_ONCE + 1)
        return np.vstack([self.sums(rows) for rows in batches])

    def sums(self, rows: np.ndarray) -> np.ndarray:
        answers = self.questions(rows)
        total = np.zeros((self.outputs, 64 * answers.shape[1]))
        rounds = max(1, CELLS_AT_ONCE // total.size)
        # A value and its index take far more room than a bit, so fewer are looked up at a time.
        many, few = self.outputs * rounds, self.outputs * max(1, rounds // 24)
        for first in range(0, len(self.sizes), many):
            places = self.places(answers, slice(first, first + many))
            starts = self.values.shape[1] * np.arange(first, first + len(places))[:, None]
            for at in range(0, len(places), few):
                indices = places[at : at + few] + starts[at : at + few]
                total += self.values.take(indices, mode="wrap").reshape((-1, *total.shape)).sum(0)
        return total.T[: len(rows)]

    def places(self, answers: np.ndarray, trees: slice) -> np.ndarray:
        """Where each row ends, in each of these trees."""
        count, cuts, words = len(self.sizes[trees]), int(self.sizes[trees].max()), answers.shape[1]
        sets = np.empty((cuts + 1, count, words), np.uint64)
        sets[0] = ~np.uint64(0)
        flat, parents = sets.reshape(-1, words), self.parents[:, trees] * count + np.arange(count)
        for moved, parent, asked in zip(sets[1:], parents, self.asked[:, trees], strict=False):
            staying = flat.take(parent, axis=0)
            np.bitwise_and(staying, answers.take(asked, axis=0), out=moved)
            staying ^= moved
            flat[parent] = staying
        # A binary digit at a time: the highest is 1 in the upper half of the places.
        places = np.zeros((count, 64 * words), np.min_scalar_type(cuts))
        for digit in reversed(range(cuts.bit_length())):
            sets, upper = sets[: 1 << digit], sets[1 << digit :]
            places += places
            places += np.unpackbits(np.bitwise_or.reduce(upper).view(np.uint8), axis=1)
            sets[: len(upper)] |= upper
        return places
