"""Reads a LightGBM booster's trees."""

from collections import defaultdict
from typing import Any

import numpy as np

from .bit_sets import Trees, make_trees
from .tree_splits import distinct_tests


def save(booster: Any) -> bytes:
    return booster.model_to_string().encode()


def load(lightgbm: Any, saved: bytes) -> Any:
    return lightgbm.Booster(model_str=saved.decode())


def trees_of(saved: bytes) -> Trees:
    """Trees whose sums are the booster's raw scores for float32 rows."""
    fields = defaultdict(list)
    for line in saved.split(b"\n"):
        key, _, value = line.partition(b"=")
        fields[key].append(value)

    def numbers(name: str, kind: type = int) -> np.ndarray:
        joined = b" ".join(fields[name.encode()]).strip()
        return np.fromstring(joined, kind, sep=" ") if joined else np.zeros(0, kind)

    kinds, exact = numbers("decision_type"), numbers("threshold", float).clip(-3e38, 3e38)
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    # A column that had no blanks in training takes one as zero.
    blanks = np.where(kinds >> 2 == 2, kinds & 2 == 0, exact < 0)

    # A split of a category sends left the codes that are set in some 32-bit words.
    categorical, words = kinds & 1 == 1, np.diff(numbers("cat_boundaries"))
    words = words[words > 0]
    bits = np.nonzero(numbers("cat_threshold")[:, None] >> np.arange(32) & 1)
    owners = np.arange(len(words)).repeat(words)[bits[0]]
    codes = 32 * (bits[0] - (words.cumsum() - words)[owners]) + bits[1]
    members = np.array([np.flatnonzero(categorical)[owners], codes])

    left, right = numbers("left_child"), numbers("right_child")
    return make_trees(
        numbers("num_leaves") - 1,
        distinct_tests(numbers("split_feature"), thresholds, blanks, members),
        np.where(categorical, right, left),
        np.where(categorical, left, right),
        numbers("leaf_value", float),
        int(numbers("num_tree_per_iteration")[0]),
    )
