"""Rows and entities that recur, and so would be on both sides of a split."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from spio.data.identifiers import named_as_entity
from spio.runtime.phrases import counted, quoted

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LEAST_ENTITIES = 10
_MOST_ROWS = 50_000


def cell_hashes(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "O":
        hashes, known = np.full(len(values), 2**64 - 1, np.uint64), pd.notna(values)
        hashes[known] = pd.util.hash_array(values[known], categorize=False)
        return hashes
    return np.ascontiguousarray(values).view(np.uint64)


def row_hashes(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    hashes = np.zeros(rows, dtype=np.uint64)
    for cells in columns:
        hashes ^= cells
        hashes ^= hashes >> np.uint64(32)  # a float's low bits are often all zero
        hashes *= _MIXER
        hashes += np.uint64(1)
    return hashes


def fingerprint(description: str, hashes: np.ndarray) -> str:
    return hashlib.sha256(description.encode(errors="replace") + hashes.tobytes()).hexdigest()[:16]


def duplicate_warning(
    columns: list[np.ndarray], hashes: np.ndarray, groups: np.ndarray | None
) -> list[str]:
    """`columns` are cell hashes, the target's among them, and `hashes` the rows'."""
    rows = len(hashes)
    copies = rows - len(pd.unique(hashes))
    if copies and groups is not None:  # copies within a group stay together
        copies -= rows - len(pd.unique(row_hashes([hashes, groups.view(np.uint64)], rows)))
    if copies < max(2, 0.01 * rows):
        return []
    # A few columns with a few values each make equal rows by chance, as new rows will too.
    rng = np.random.default_rng(0)
    order = rng.permutation(rows)
    apart = (np.roll(cells[order], rng.integers(rows)) for cells in columns)
    if copies < 2 * (rows - len(pd.unique(row_hashes(apart, rows)))):
        return []
    return [
        f"{counted(copies, 'row')} of {rows:,} are duplicates of other rows. A copy on each side "
        "of a split inflates the score: remove them, unless new rows will repeat old ones too."
    ]


def entity_warnings(
    features: Mapping[str, np.ndarray], target: str, y: np.ndarray, rows: np.ndarray
) -> list[str]:
    """For columns whose values recur with much the same target, as a patient's visits do."""
    warnings, rows = [], rows[:_MOST_ROWS]
    for name, values in features.items():
        named = named_as_entity(name)
        if not named and values.dtype.kind != "O":
            continue
        codes, distinct = pd.factorize(values[rows])
        known = codes >= 0
        repeats = int(known.sum()) - len(distinct)
        if len(distinct) < (_LEAST_ENTITIES if named else 30) or repeats < max(20, len(rows) / 5):
            continue
        # A job title says much about a salary. Only a name or near certainty marks an entity.
        if _likeness(codes[known], y[rows][known]) > (0.2 if named else 0.97):
            warnings.append(
                f"Column {quoted(name)} repeats {len(distinct):,} values over {known.sum():,} "
                f"rows, and rows that share one have much the same {quoted(target)}. If you will "
                f"predict for new ones, the score is inflated: set data.group={name}."
            )
    return warnings[:5]


def _likeness(codes: np.ndarray, y: np.ndarray) -> float:
    """1 if rows with one code always agree, and 0 if they agree no more than any two rows."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    same = codes[order][1:] == codes[order][:-1]
    if y.dtype.kind == "f":
        ranks = pd.Series(y).rank().to_numpy()
        within, overall = np.mean(np.diff(ranks[order])[same] ** 2), 2 * ranks.var()
    else:
        within = np.mean(np.diff(y[order])[same] != 0)
        overall = 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    return float(1 - within / overall) if overall else 0.0
