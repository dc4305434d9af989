"""Reads a LightGBM booster's trees."""

import re

import lightgbm
import numpy as np

from .questions import Questions
from .trees import Trees


def trees_of(booster: lightgbm.Booster) -> Trees:
    """Trees whose sums are the booster's raw scores for float32 rows."""
    text = booster.model_to_string()

    def numbers(name: str, kind: type = int) -> np.ndarray:
        joined = " ".join(re.findall(f"\n{name}=(.*)", text)).strip()
        return np.fromstring(joined, kind, sep=" ") if joined else np.zeros(0, kind)

    kinds, exact = numbers("decision_type"), numbers("threshold", float).clip(-3e38, 3e38)
    limits = exact.astype(np.float32)
    limits = np.where(limits > exact, np.nextafter(limits, -np.inf), limits)
    # A column that had no blanks in training takes one as zero.
    blanks = np.where(kinds >> 2 == 2, kinds & 2 == 0, exact < 0)

    # A cut of a category sends left the codes that are set in some 32-bit words.
    labels, words = kinds & 1 == 1, np.diff(numbers("cat_boundaries"))
    words = words[words > 0]
    bits = np.nonzero(numbers("cat_threshold")[:, None] >> np.arange(32) & 1)
    owners = np.arange(len(words)).repeat(words)[bits[0]]
    codes = 32 * (bits[0] - (words.cumsum() - words)[owners]) + bits[1]
    members = np.array([np.flatnonzero(labels)[owners], codes])

    left, right = numbers("left_child"), numbers("right_child")
    return Trees(
        numbers("num_leaves") - 1,
        Questions(numbers("split_feature"), limits, blanks, members),
        np.where(labels, right, left),
        np.where(labels, left, right),
        numbers("leaf_value", float),
        booster.num_model_per_iteration(),
    )
