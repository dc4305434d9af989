"""Splits of rows that respect classes, groups and time."""

import numpy as np

Split = tuple[np.ndarray, np.ndarray]  # positions to fit on, and positions to predict


def make_splits(
    y: np.ndarray,
    count: int,
    seed: int,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    gap: float = 0.0,
) -> list[Split]:
    """Up to `count` splits. No group is on both sides; with times, the latest split comes first.

    Rows are dealt out in order of `y`, which balances classes and quantities alike. Splits with
    an empty side are left out, so there may be none.
    """
    if times is not None:
        splits = _forward(times, count, groups, gap)
    else:
        rng = np.random.default_rng(seed)
        fold = _deal_rows(y, count, rng) if groups is None else _deal_groups(y, groups, count, rng)
        splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
    return [(fit, held) for fit, held in splits if len(fit) and len(held)]


def _deal_rows(y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(len(y))
    order = shuffled[np.argsort(y[shuffled], kind="stable")]
    hands = np.tile(np.arange(count), (len(y) // count + 1, 1))
    if y.dtype.kind == "f":
        hands = rng.permuted(hands, axis=1)  # or each seed would give the same folds
    fold = np.empty(len(y), dtype=np.int16)
    fold[order] = hands.ravel()[: len(y)]
    return fold


def _deal_groups(
    y: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(member, weights=y) / sizes
    if len(sizes) >= 50 * count:
        return _deal_rows(means, count, rng)[member]
    # Few groups: give each, largest first, to the emptiest fold.
    fold, filled = np.empty(len(sizes), dtype=np.int16), np.zeros(count)
    for group in np.lexsort((rng.random(len(sizes)), means, -sizes)):
        fold[group] = filled.argmin()
        filled[fold[group]] += sizes[group]
    return fold[member]


def _forward(times: np.ndarray, count: int, groups: np.ndarray | None, gap: float) -> list[Split]:
    """Each split predicts a block of the later rows from those at least `gap` before the block."""
    ordered = np.sort(times)
    starts = np.unique(ordered[(np.linspace(0.4, 1, count + 1)[:-1] * len(times)).astype(int)])
    if starts[-1] == ordered[0]:  # most rows share the first moment
        starts = np.unique(ordered)[1:2]
    splits: list[Split] = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
        before, block = times < start, (times >= start) & (times < end)
        before &= times <= start - gap
        if groups is not None:
            # Hold a third of the groups out of the past, and predict those and the new ones.
            lot = np.unique(groups, return_inverse=True)[1] % 3 == len(splits) % 3
            before &= ~(lot & np.isin(groups, groups[block]))
            block &= ~np.isin(groups, groups[before])
        splits.append((np.flatnonzero(before), np.flatnonzero(block)))
    return splits[::-1]
