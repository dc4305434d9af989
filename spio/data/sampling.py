"""A table with more rows than the time allows is cut down before its cells are looked at."""

from dataclasses import replace

import numpy as np

from spio.runtime.io.reading import RawTable

_RARE = 100  # rows, up to which a class is kept whole


def sampled(
    raw: RawTable, y: np.ndarray, known: np.ndarray, count: int, seed: int
) -> tuple[RawTable, np.ndarray]:
    """About `count` random rows of those whose target is `known`, and their places."""
    kept = np.random.default_rng(seed).random(len(y)) < count / known.sum()
    if y.dtype.kind != "f":
        kept[known] |= np.bincount(y[known])[y[known]] <= _RARE
    places = np.flatnonzero(kept & known)
    return replace(raw, frame=raw.frame.take(places).reset_index(drop=True)), places
