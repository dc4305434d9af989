"""Seals a share of the rows before the search."""

import numpy as np

from spio.runtime.errors import InputError


def split_holdout(
    y: np.ndarray,
    share: float,
    seed: int,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    gap: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions to train on and to seal: the latest rows, whole groups, or some of each class."""
    rng = np.random.default_rng(seed)
    if times is not None:
        held = _latest(times, share)
        train = ~held & (times <= times[held].min(initial=np.inf) - gap)
        if groups is not None:
            # A group on both sides of the cut must give up one side: a third give up the past.
            both = rng.permutation(np.intersect1d(groups[train], groups[held]))
            sealed = -(-len(both) // 3)
            train &= ~np.isin(groups, both[:sealed])
            held &= ~np.isin(groups, both[sealed:])
    else:
        held = _stratified(y, share, rng) if groups is None else _whole_groups(groups, share, rng)
        train = ~held
    if not held.any() or not train.any():
        raise InputError(
            f"data.holdout={share:g} leaves no rows {'to train on' if held.any() else 'to seal'}: "
            "there are too few rows, groups or moments. Change the share, or leave it unset."
        )
    return np.flatnonzero(train), np.flatnonzero(held)


def _latest(times: np.ndarray, share: float) -> np.ndarray:
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), dtype=bool)
    later = len(times) - np.cumsum(counts)[:-1]
    return times > moments[np.abs(later - share * len(times)).argmin()]


def _whole_groups(groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return _latest(rng.permutation(len(sizes))[member], share)


def _stratified(y: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced through the rows in order of `y`. Each class keeps a row for training."""
    shuffled = rng.permutation(len(y))
    order = shuffled[np.argsort(y[shuffled], kind="stable")]
    count = round(share * len(y))
    held = np.zeros(len(y), dtype=bool)
    held[order[((np.arange(count) + rng.random(count)) * len(y) / max(1, count)).astype(int)]] = (
        True
    )
    if y.dtype.kind != "f":
        for label in np.setdiff1d(y[held], y[~held]):
            held[np.flatnonzero(y == label)[0]] = False
    return held
