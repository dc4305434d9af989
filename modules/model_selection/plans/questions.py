"""The cuts of many trees, as questions that a whole batch of rows answers at once."""

import numpy as np


class Questions:
    """Each distinct cut, once. `asked` gives every cut's question.

    A cut of a quantity asks whether it is above `limits`, and a blank answers as `blanks` says.
    The cuts in `members[0]` ask instead whether a category is among their codes in `members[1]`.
    """

    def __init__(
        self, columns: np.ndarray, limits: np.ndarray, blanks: np.ndarray, members: np.ndarray
    ) -> None:
        self.asked, self.count = np.full(len(columns), -1, np.int32), 0
        self.limits, self.sets = [], []
        for column in np.unique(columns):
            cuts = np.flatnonzero(columns == column)
            pairs = members[:, columns[members[0]] == column]
            if pairs.size:
                within = np.zeros((len(cuts), pairs[1].max() + 1), bool)
                within[np.searchsorted(cuts, pairs[0]), pairs[1]] = True
                keys = np.packbits(within, axis=1)
                keys = keys.view(f"V{keys.shape[1]}").ravel()
            else:
                keys = 2 * limits[cuts].view(np.int32).astype(int) + blanks[cuts]
            _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
            part = slice(self.count, self.count + len(firsts))
            self.asked[cuts], self.count = part.start + places, part.stop
            if pairs.size:
                self.sets.append((column, part, within[firsts].T))
            else:
                self.limits.append((column, part, limits[cuts[firsts]], blanks[cuts[firsts]]))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """For each question, a bit for each row: 1 for yes. One more, the last, is always no."""
        cells = np.zeros((rows.shape[1], (len(rows) // 64 + 1) * 64), np.float32)
        cells[:, : len(rows)] = rows.T
        answers = np.zeros((self.count + 1, cells.shape[1] // 64), np.uint64)
        for column, part, limits, blanks in self.limits:
            answers[part] = packed(cells[column] > limits[:, None])
            if (blank := np.isnan(cells[column])).any():
                answers[part][blanks] |= packed(blank)
        for column, part, within in self.sets:
            found = cells[column] == np.arange(len(within), dtype=np.float32)[:, None]
            for code in np.flatnonzero(found.any(axis=1)):
                answers[part][within[code]] |= packed(found[code])
        return answers


def packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, axis=-1).view(np.uint64)
