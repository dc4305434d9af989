"""Conformal intervals: a prediction, give or take a multiple of the error expected in its row."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .atomic import write_atomically
from .errors import InputError
from .storage import damaged

FILE = "intervals.json"


@dataclass(frozen=True)
class Term:
    """What one column adds to the logarithm of the expected error."""

    column: str | None  # None is the prediction itself
    points: list[Any]  # the knots of a linear spline, or levels
    effects: list[float]  # at each point, and last for a blank or another level


@dataclass(frozen=True)
class Intervals:
    terms: list[Term]
    span: list[float]  # of the terms' sum in training; it is never taken further
    scores: list[float]  # evenly spaced quantiles of out-of-fold errors over expected ones
    rows: int  # behind those
    limits: list[float | None]  # of the target

    def bounds(self, X: pd.DataFrame, predictions: np.ndarray, coverage: float) -> pd.DataFrame:
        logs = np.zeros(len(predictions))
        for term in self.terms:
            cells = pd.Series(predictions) if term.column is None else X[term.column]
            logs += basis(cells, term.points) @ np.array(term.effects)
        reach = self.multiple(coverage) * np.exp(logs.clip(self.span[0], self.span[1]))
        floor, ceiling = self.limits
        lower, upper = (np.clip(predictions + sign * reach, floor, ceiling) for sign in (-1, 1))
        return pd.DataFrame(
            {"lower": np.minimum(lower, predictions), "upper": np.maximum(upper, predictions)}
        )

    def multiple(self, coverage: float) -> float:
        if not 0 < coverage < 1:
            raise InputError(
                f"An interval covers a share of the rows, such as 0.9, not {coverage}."
            )
        if (rank := math.ceil(round((self.rows + 1) * coverage, 9))) > self.rows:
            most = math.floor(1e6 * self.rows / (self.rows + 1)) / 1e6
            raise InputError(
                f"The model was validated on {self.rows:,} rows, which cannot vouch for a coverage "
                f"above {most:g}."
            )
        return self.scores[-(-rank * len(self.scores) // self.rows) - 1]

    def write(self, folder: Path) -> None:
        write_atomically(folder / FILE, json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (file := folder / FILE).is_file():
            return None
        try:
            stored = json.loads(file.read_bytes())
            return cls(**stored | {"terms": [Term(**term) for term in stored["terms"]]})
        except (ValueError, KeyError, TypeError):
            raise damaged(file, "is incomplete") from None


def quantities(cells: pd.Series) -> np.ndarray | None:
    """A conformed column as floats, with dates in seconds. None for text."""
    if cells.dtype.kind == "M":
        return (cells.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return cells.to_numpy(float) if cells.dtype.kind in "biuf" else None


def basis(cells: pd.Series, points: Sequence[Any]) -> np.ndarray:
    """Each cell's share in each point, and in a last column for the rest.

    >>> basis(pd.Series([0.5, None]), [0.0, 2.0]).tolist()
    [[0.75, 0.25, 0.0], [0.0, 0.0, 1.0]]
    """
    if (values := quantities(cells)) is None:
        places = pd.Index(points, dtype=object).get_indexer(cells.astype(object))
        return np.eye(len(points) + 1)[places]
    places = np.where(np.isnan(values), len(points), np.interp(values, points, range(len(points))))
    return np.maximum(0.0, 1 - np.abs(places[:, None] - np.arange(len(points) + 1)))
