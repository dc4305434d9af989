"""Finds columns that give the target away, alone or added up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.runtime.phrases import listed, quoted

# What a column leaves unexplained: of the errors of always guessing the commonest class, or of
# the variance of the target's ranks. Up to the first figure it is a leak, to the second suspect.
_CLASS_LIMITS = 0.02, 0.08
_RANK_LIMITS = 0.001, 0.005
_LEAST_ROWS = 30
_GLANCE_ROWS, _MOST_ROWS = 300, 100_000
_MOST_TERMS = 12


@dataclass(frozen=True)
class Leaks:
    certain: list[str]
    suspect: list[str]


def find_leaks(
    features: Mapping[str, np.ndarray], y: np.ndarray, rows: np.ndarray, groups: np.ndarray | None
) -> Leaks:
    """Looks at `rows` only, which are in order of time if that is known.

    A glance at a few hundred rows clears nearly every column.
    """
    classes, rng = y.dtype.kind != "f", np.random.default_rng(0)
    limits = _CLASS_LIMITS if classes else (min(_RANK_LIMITS[0], _drift(y[rows])), _RANK_LIMITS[1])
    if groups is not None:  # the rows of a group are one piece of evidence
        rows = rows[~pd.DataFrame({"group": groups[rows], "y": y[rows]}).duplicated().to_numpy()]
    rows = rng.permutation(rows)[:_MOST_ROWS]
    found = Leaks([], [])
    if len(rows) < _LEAST_ROWS or (classes and _could_be_chance(y[rows], len(features))):
        return found
    glance = rows[:_GLANCE_ROWS]
    if classes:  # as many of each class, so that a rare one is seen
        turn = pd.Series(y[rows]).groupby(y[rows]).cumcount().to_numpy()
        glance = rows[np.argsort(turn, kind="stable")[: max(_GLANCE_ROWS, 8 * (y.max() + 1))]]
    measure = _class_errors if classes else _rank_errors
    glanced, whole = (y[part] if classes else _ranks(y[part]) for part in (glance, rows))
    for name, values in features.items():
        if measure(values[glance], glanced) <= 0.3:
            left = measure(values[rows], whole)
            if left <= limits[1]:
                (found.certain if left <= limits[0] else found.suspect).append(name)
    return found


def _could_be_chance(y: np.ndarray, columns: int) -> bool:
    """With few rows outside the commonest class, some column separates them by luck."""
    rows, rare = len(y), len(y) - int(np.bincount(y).max())
    orders = math.lgamma(rows + 1) - math.lgamma(rare + 1) - math.lgamma(rows - rare + 1)
    return rare < 5 or orders < math.log(1e5 * max(1, columns))


def _drift(y: np.ndarray) -> float:
    """In a series, yesterday's value is nearly today's, so a leak must do far better than that."""
    steps = np.diff(_ranks(y))
    if len(y) < 3 or (steps >= 0).all() or (steps <= 0).all():  # sorted by the target
        return math.inf
    return max(1e-9, 0.25 * float(np.mean(steps**2)))


def _codes(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Numbers and dates are numbered in their order. Blanks come last."""
    if values.dtype.kind == "O":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    else:
        distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)


def _class_errors(values: np.ndarray, y: np.ndarray) -> float:
    """The errors of a rule on this column alone, over those of guessing the commonest class.

    A value's own rows speak for it only if the column has few values or this one is common.
    Otherwise any column that tells rows or customers apart would seem to know the target.
    """
    codes, count = _codes(values)
    totals = np.bincount(y)
    sizes, few = np.bincount(codes), count <= max(20, 3 * int(np.count_nonzero(totals)))
    rare = sizes < (2 if few else 0.05 * len(y))
    if values.dtype.kind == "O":
        codes, count, rare = np.where(rare[codes], count, codes), count + 1, np.zeros(0, bool)
    pairs, together = np.unique(codes * len(totals) + y, return_counts=True)
    order = np.argsort(together, kind="stable")  # so the commonest class is written last
    right, label = np.zeros(count, dtype=int), np.zeros(count, dtype=int)
    right[pairs[order] // len(totals)] = together[order]
    label[pairs[order] // len(totals)] = pairs[order] % len(totals)
    changes = 0
    if rare.any():  # a rare number counts if it agrees with a neighbour
        same = label[1:] == label[:-1]
        right[rare & ~(np.append(same, False) | np.append(False, same))] = 0
        # A threshold or two for each class is a rule. Many short runs are not.
        changes = int(np.count_nonzero(~same & rare[1:])) - 2 * len(totals)
    return max(len(y) - int(right.sum()), changes / 2) / max(1, len(y) - int(totals.max()))


def _ranks(values: np.ndarray) -> np.ndarray:
    """With mean 0 and variance 1. Ties share a rank."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - sizes / 2)[codes] - len(values) / 2
    return ranks / (math.sqrt(ranks @ ranks / len(ranks)) or 1.0)


def _rank_errors(values: np.ndarray, ranks: np.ndarray) -> float:
    """The share of the variance of the target's ranks that this column leaves unexplained."""
    if values.dtype.kind == "O":
        codes, count = _codes(values)
        if count > len(ranks) / 10:
            return 1.0
        means = np.bincount(codes, weights=ranks) / np.bincount(codes)
        # Many categories with one value each are repeated entities, which have their own warning.
        return float(np.mean((ranks - means[codes]) ** 2)) if count <= 30 else 1.0
    present = ~np.isnan(values)
    if present.sum() < max(_LEAST_ROWS, len(values) / 2):
        return 1.0
    if not present.all():
        values, ranks = values[present], _ranks(ranks[present])
    return 1 - float(_ranks(values) @ ranks / len(ranks)) ** 2


def sum_warning(
    features: Mapping[str, np.ndarray], target: str, y: np.ndarray, rows: np.ndarray
) -> list[str]:
    """A warning if a few columns, weighted and added or else multiplied, make the target."""
    names = [name for name, values in features.items() if values.dtype.kind == "f"]
    if len(names) < 2 or len(rows) < _LEAST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(rows)[:500]
    X, total = np.column_stack([features[name][rows] for name in names]), y[rows].astype(float)
    terms = _exact_terms(np.nan_to_num(X), total)
    ones = all(abs(weight - 1) < 0.01 for weight in terms.values())
    how = "add up to" if ones else "give, as a weighted sum,"
    if not terms and (total > 0).all() and len(positive := np.flatnonzero((X > 0).all(axis=0))) > 1:
        factors = _exact_terms(np.log(X[:, positive]), np.log(total))
        terms, how = {int(positive[p]): w for p, w in factors.items()}, "give, as a product,"
    if len(terms) < 2:
        return []
    return [
        f"Columns {listed([names[place] for place in sorted(terms)], _MOST_TERMS)} {how} the "
        f"target {quoted(target)}, which may be a leak. They were kept: if they are not known "
        "when you predict, leave them out with data.drop."
    ]


def _exact_terms(X: np.ndarray, y: np.ndarray) -> dict[int, float]:
    """Weights by column, found by forward selection; empty unless the fit is exact."""
    X, y = X.clip(-1e100, 1e100), y.clip(-1e100, 1e100)
    X, y = X - X.mean(axis=0), y - y.mean()
    lengths = np.linalg.norm(X, axis=0)
    free, left = X / np.where(lengths > 0, lengths, 1), y.copy()
    chosen: list[int] = []
    for _ in range(min(_MOST_TERMS, len(y) // 5)):
        squares = np.einsum("ij,ij->j", free, free)
        gains = np.einsum("i,ij->j", left, free) ** 2 / np.where(squares > 1e-10, squares, np.inf)
        if gains[best := int(gains.argmax())] <= 0:
            break
        chosen.append(best)
        direction = free[:, best] / math.sqrt(squares[best])
        left -= direction * (direction @ left)
        if left @ left <= 1e-6 * (y @ y):
            weights = np.linalg.lstsq(X[:, chosen], y)[0]
            needed = np.abs(weights) * lengths[chosen] > 2e-3 * math.sqrt(y @ y)
            return {p: float(w) for p, w, used in zip(chosen, weights, needed, strict=True) if used}
        free -= np.outer(direction, np.einsum("i,ij->j", direction, free))
    return {}
