"""Overlapping neighbourhoods of a table, each small enough for an exact Gaussian process."""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans

from .matern import distances_between

# On three tables of 10,000 to 21,000 rows, cells of 600 rows came within 0.2% of those of 2,400.
SIZE = 700
OVERLAP = 4  # cells that a row belongs to, on average; not tuned


class Cells:
    """Each has the rows that are nearest its centre, and is filled up from just beyond its edge."""

    def __init__(self, points: np.ndarray, whole_rows: int, seed: int) -> None:
        self.size, self.centres = len(points), points[:1]
        if len(points) > max(whole_rows, SIZE):
            self.size, count = SIZE, len(points) * OVERLAP // SIZE
            clusters = KMeans(count, init="random", n_init=1, max_iter=10, random_state=seed)
            self.centres = clusters.fit(points[: 40 * count]).cluster_centers_

    def members(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each cell: its rows from the outside in, and which of them are its own."""
        beyond = distances_between(self.centres, points)
        beyond -= beyond.min(axis=0)
        for far in beyond:
            rows = np.sort(far.argpartition(self.size - 1)[: self.size])
            rows = rows[np.argsort(-far[rows], kind="stable")]
            yield rows, far[rows] == 0

    def shares(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each cell: the points that it has a say in, and how much. Edges are blurred."""
        distances = distances_between(points.astype(float), self.centres.astype(float))
        shares = (distances.min(axis=1, keepdims=True) / distances) ** 8
        if len(self.centres) > 3:
            shares -= 0.999 * np.partition(shares, -3, axis=1)[:, -3, None]
            shares[shares < 0.01 * shares.max(axis=1, keepdims=True)] = 0
        for share in (shares / shares.sum(axis=1, keepdims=True)).T:
            rows = np.flatnonzero(share)
            yield rows, share[rows, None]
