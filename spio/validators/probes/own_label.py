"""Does a training row's own label reach the features that the model is given for that row?

Fit on random labels: a feature that then agrees with them is a suspect. Chance and supervised
screening make suspects too, so flip one row's label and refit, several times over. A leak moves
that row's feature towards its new label each time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.validators.probes.compare import filled

Features = Callable[[np.ndarray], pd.DataFrame]  # training labels to the training rows' features

_FLIPS = 5
_SUSPECTS = 3
_FOLD_SHARE = 0.06
# In standard errors. An in-sample mean over m levels reaches about sqrt(m); the best of 100,000
# screened columns, about 4.5.
_SUSPECT, _BEYOND_SCREENING = 3.0, 5.5


@dataclass(frozen=True)
class Noise:
    """Labels that have nothing to do with the rows, between two values that the target takes."""

    y: np.ndarray
    rows: np.ndarray  # those that were redrawn
    low: float
    high: float

    def flipped(self, rows: np.ndarray | int) -> np.ndarray:
        y = self.y.copy()
        y[rows] = self.low + self.high - y[rows]
        return y


@dataclass(frozen=True)
class Leak:
    column: str
    correlation: float
    flipped: bool = True

    def __str__(self) -> str:
        follows = ", and it follows when one row's label is flipped" if self.flipped else ""
        return (
            f"The feature {self.column!r} carries each training row's own label: with random "
            f"labels it correlates with them at {abs(self.correlation):.2f}{follows}. "
            "Compute it out of fold, from other rows only."
        )


def random_labels(y: np.ndarray, seed: int = 0) -> Noise:
    rng = np.random.default_rng([seed, 23])
    if y.dtype.kind == "f":
        low, high = np.quantile(y, [0.1, 0.9], method="nearest")
        if low == high:
            low, high = y.min(), y.max()
        noise = rng.uniform(low, high, len(y))
        whole = (y == np.round(y)).all()
        return Noise(np.round(noise) if whole else noise, np.arange(len(y)), low, high)
    # Two classes share the rows evenly: agreement with a rare class is too often luck. The other
    # classes keep a few rows, since the pipeline may count on seeing them.
    ranked = np.argsort(-np.bincount(y, minlength=2), kind="stable")
    low, high = sorted(ranked[:2])
    redrawn = np.ones(len(y), dtype=bool)
    for label in ranked[2:]:
        redrawn[np.flatnonzero(y == label)[: min(5, max(1, len(y) // (3 * len(ranked))))]] = False
    rows, noise = np.flatnonzero(redrawn), y.copy()
    noise[rng.permutation(rows)] = np.resize([low, high], len(rows))
    return Noise(noise, rows, low, high)


def correlations(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    values, y = filled(values), y - y.mean()
    size = np.abs(values).max(axis=0)
    values = values - values.mean(axis=0)
    spread = values.std(axis=0)
    varies = spread > 1e-9 * size
    return np.where(varies, y @ values / (len(y) * np.where(varies, spread, 1) * (y.std() or 1)), 0)


def own_label_leak(
    features: Features, noise: Noise, frame: pd.DataFrame, real: pd.DataFrame | None = None
) -> Leak | None:
    """`frame` is `features(noise.y)`. `real`, the features under the true labels, saves refits."""
    agreement = pd.Series(
        correlations(frame.to_numpy()[noise.rows], noise.y[noise.rows]), index=frame.columns
    )
    strength = agreement.abs() * np.sqrt(len(noise.rows))
    suspects = list(strength[strength >= _SUSPECT].sort_values(ascending=False).index)
    if real is not None:
        suspects = [
            name
            for name in suspects
            if _moved(frame, real, name)
            or (name not in real and strength[name] > _BEYOND_SCREENING)
        ]
    for _ in range(_SUSPECTS):
        if not suspects:
            break
        name = suspects.pop(0)
        gross = abs(agreement[name]) >= 0.5 and strength[name] > _BEYOND_SCREENING
        before = np.sign(agreement[name]) * filled(frame[name].to_numpy())
        hits = misses = 0
        for row in _telling_rows(before, noise):
            y = noise.flipped(row)
            refitted = features(y)
            if refitted.shape[1] and refitted.iloc[row].isna().all():
                continue  # a stratified split of the pipeline's own has now left the row out
            follows = _moved(frame, refitted, name) and _follows(
                before,
                np.sign(agreement[name]) * filled(refitted[name].to_numpy()),
                row,
                upwards=y[row] > noise.y[row],
                gross=gross,
            )
            hits, misses = hits + follows, misses + (not follows)
            if misses > int(gross):
                suspects = [other for other in suspects if _moved(frame, refitted, other)]
                break
            if hits + misses == _FLIPS:
                return Leak(str(name), float(agreement[name]))
    return None


def _moved(first: pd.DataFrame, second: pd.DataFrame, name: str) -> bool:
    return name in second and len(first) == len(second) and not first[name].equals(second[name])


def _telling_rows(feature: np.ndarray, noise: Noise) -> np.ndarray:
    """The rows that add most to the agreement. A leak may touch only some rows: these."""
    y, feature = noise.y[noise.rows], feature[noise.rows]
    share = (feature - feature.mean()) * (y - (noise.low + noise.high) / 2)
    return noise.rows[np.argsort(-share, kind="stable")[: 2 * _FLIPS]]


def _follows(before: np.ndarray, after: np.ndarray, row: int, upwards: bool, gross: bool) -> bool:
    """Whether the row moved with its label, and not merely along with other rows."""
    others, sign = np.delete(np.arange(len(before)), row), 1 if upwards else -1

    def stands_out(move: np.ndarray) -> bool:
        own, typical = sign * move[row], np.median(np.abs(move[others]))
        return bool(own > 0.02 * after.std() and typical < own * (0.3 if gross else 0.02))

    if before[row] == after[row] or stands_out(after - before):
        return bool(before[row] != after[row])
    # A rescaled column has not moved. Fit the rescaling on the rows that it explains best.
    line = np.column_stack([(before - before.mean()) / before.std(), np.ones(len(before))])
    steady = others
    for _ in range(4):
        move = after - line @ np.linalg.lstsq(line[steady], after[steady])[0]
        steady = others[np.abs(move[others]) <= np.quantile(np.abs(move[others]), 0.6)]
    # In an honest encoding every other fold's prior moves, and after rescaling that looks as if
    # the row's own fold had. A fold is more rows than a level that could leak.
    company = np.mean(sign * move[others] > 0.5 * sign * move[row])
    return stands_out(move) and bool(gross or company < _FOLD_SHARE)
