"""What the target is like around a latitude and longitude, and the map turned for trees to cut."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...common.plans.step import with_columns
from .cross_fitted import CrossFitted, numbered
from .residuals import residuals, tree_inputs

PLACES: list[list[str]] = []  # a latitude and a longitude each
COVARIATES: list[str] = []
NEIGHBOURS = (6, 36)
EARTH_KM = 6371.0


class Places(CrossFitted):
    """The neighbours' mean target, and their mean residual once the covariates are allowed for."""

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        targets, weights = self.own_targets(y)[:, :3], self.weights(len(X))
        matrix, labels = tree_inputs(X[COVARIATES])
        points = [on_globe(X, place) for place in PLACES]
        self.squeeze_ = [np.cos(np.radians(X[latitude].mean())) for latitude, _ in PLACES]
        found = np.zeros((len(PLACES), len(X), 2 * targets.shape[1] * len(NEIGHBOURS) + 1))
        for fit, held in self.splits():
            left = residuals(matrix[fit], labels, targets[fit], weights[fit])
            values = np.c_[targets[fit] - targets[fit].mean(axis=0), left, np.ones(len(left))]
            values *= weights[fit, None]
            self.maps_ = []
            for index, own in enumerate(points):
                known = np.isfinite(own[fit]).all(axis=1)
                self.maps_.append((own[fit][known], values[known].astype("float32")))
                found[index, held] = around(own[held], *self.maps_[-1])
        return self.named(X, points, list(found))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        points = [on_globe(X, place) for place in PLACES]
        found = [around(own, *known) for own, known in zip(points, self.maps_, strict=True)]
        return self.named(X, points, found)

    def named(self, X: pd.DataFrame, points: list, found: list) -> pd.DataFrame:
        new = {}
        for (north, east), squeeze, values in zip(PLACES, self.squeeze_, found, strict=True):
            for degrees in (30, 60, 120, 150):
                angle = np.radians(degrees)
                turned = np.cos(angle) * X[north] + np.sin(angle) * X[east] * squeeze
                new[f"{north} turned {degrees}"] = turned.to_numpy()
            new[f"{north} km to neighbours"] = values[:, -1]
            names = [
                f"{what} of {k} nearest" for k in NEIGHBOURS for what in ("target", "residual")
            ]
            for name, block in zip(names, np.hsplit(values[:, :-1], len(names)), strict=True):
                new |= numbered(f"{north} {name}", block)
        for a, b in combinations(range(len(PLACES)), 2):
            chord = np.linalg.norm(points[a] - points[b], axis=1) / (2 * EARTH_KM)
            new[f"km from {PLACES[a][0]} to {PLACES[b][0]}"] = (
                2 * EARTH_KM * np.arcsin(chord.clip(0, 1))
            )
        return with_columns(X, new)


def on_globe(X: pd.DataFrame, place: list[str]) -> np.ndarray:
    north, east = np.radians(X[place].to_numpy(float)).T
    return (
        EARTH_KM * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def around(points: np.ndarray, others: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The nearest others' means of `values`, whose last column is a weight; then their reach."""
    found = np.full((len(points), (values.shape[1] - 1) * len(NEIGHBOURS) + 1), np.nan)
    known = np.isfinite(points).all(axis=1)
    if len(others) > 1 and known.any():
        distances, nearest = KDTree(others).query(points[known], min(NEIGHBOURS[-1], len(others)))
        sums = [values[nearest[:, :count]].sum(axis=1) for count in NEIGHBOURS]
        found[known] = np.hstack([*(s[:, :-1] / (s[:, -1:] + 1) for s in sums), distances[:, -1:]])
    return found


def build(task: Any) -> Places:
    return Places(task)
