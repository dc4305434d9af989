"""Inputs for smooth models, which need every column as well-scaled numbers."""

import numpy as np
import pandas as pd

from .learner import as_matrix

FEW_ROWS = True  # a few new rows may come as one block of numbers, with no names


class DesignMatrix:
    """Standardised quantities, flags for blanks, one-hot categories and, optionally, ramps.

    Ramps are a linear spline: each climbs from 0 to 1 between two of a quantity's quantiles
    (Gorishniy et al., 2022). `ramps` gives the most that each column may have. `source` says which
    column each input comes from, and `is_ramp` which are ramps. The cut-offs were not measured.
    """

    def __init__(self, X: pd.DataFrame, ramps: np.ndarray | None = None, levels: int = 60) -> None:
        matrix, categorical = as_matrix(X.iloc[:: len(X) // 20_000 + 1])
        self.numbers = np.setdiff1d(np.arange(X.shape[1]), categorical)
        blank = np.isnan(matrix).mean(axis=0)[self.numbers]
        self.flagged = self.numbers[(blank > 0.005) & (blank < 1)]
        self.scalings, knots, hot = [], [], []
        for index in self.numbers:
            values = np.sort(matrix[:, index].astype(float))
            values = values[~np.isnan(values)] if not np.isnan(values[0]) else np.zeros(1)
            self.scalings.append(scaling_of(values))
            count = 0 if ramps is None else ramps[index]
            edges = np.unique(values)
            if len(edges) > count + 1:
                edges = np.unique(values[np.linspace(0, len(values) - 1, count + 1).astype(int)])
            if len(edges) > 2:
                knots += [(index, *knot) for knot in zip(edges, np.diff(edges), strict=False)]
        for index in categorical:
            counts = np.bincount(matrix[:, index].astype(int))
            common = np.argsort(-counts, kind="stable")[:levels]
            hot += [(index, level) for level in common if 1 < counts[level] < len(matrix)]
        self.knots = np.array(knots, dtype=np.float32).reshape(-1, 3).T
        self.one_hot = np.array(hot, dtype=int).reshape(-1, 2).T
        sources = self.numbers, self.flagged, self.one_hot[0], self.knots[0]
        self.source = np.concatenate(sources).astype(int)
        self.is_ramp = np.arange(len(self.source)) >= len(self.source) - len(knots)
        self.centre = np.zeros(len(self.source), dtype=np.float32)
        inputs = self.expand(matrix)
        self.centre += np.nansum(inputs, axis=0) / np.maximum((~np.isnan(inputs)).sum(axis=0), 1)

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        """Centred, so that a blank quantity counts as an average one."""
        inputs = self.expand(as_matrix(X)[0])
        inputs[np.isnan(inputs)] = 0
        return inputs

    def expand(self, matrix: np.ndarray) -> np.ndarray:
        shift, mean, std = np.array(self.scalings, dtype=float).reshape(-1, 3).T
        numbers, logged = matrix[:, self.numbers].astype(float), shift > 0
        numbers[:, logged] = np.log(np.maximum(numbers[:, logged], 0) + shift[logged])
        numbers = (numbers - mean) / std
        numbers /= np.sqrt(1 + (numbers / 5) ** 2)  # an outlier is drawn in to 5
        ramps = (matrix[:, self.knots[0].astype(int)] - self.knots[1]) / self.knots[2]
        flags, hot = (
            np.isnan(matrix[:, self.flagged]),
            matrix[:, self.one_hot[0]] == self.one_hot[1],
        )
        inputs = np.hstack([numbers, flags, hot, ramps.clip(0, 1)], dtype=np.float32)
        return np.ascontiguousarray(inputs - self.centre)


def scaling_of(values: np.ndarray) -> tuple[float, float, float]:
    """For sorted values: what to add before taking logarithms (0 for none), then mean and std."""
    shift, centred = 0.0, values - values.mean()
    if values[0] >= 0 and np.mean(centred**3) > 1.0 * centred.std() ** 3:
        positive = values[values > 0]
        shift = positive[len(positive) // 10] * (1.0 if values[0] == 0 else 0.2)
        values = np.log(values + shift)
    two_valued = np.isin(values, values[[0, -1]]).all()
    return shift, values.mean(), (0.7 * np.ptp(values) if two_valued else values.std()) or 1.0
