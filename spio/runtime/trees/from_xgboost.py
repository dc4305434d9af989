"""Reads an XGBoost booster's trees."""

import json
from itertools import chain
from typing import Any

import numpy as np

from .bit_sets import Trees, make_trees
from .tree_splits import distinct_tests


def save(booster: Any) -> bytes:
    return bytes(booster.save_raw("json"))


def load(xgboost: Any, saved: bytes) -> Any:
    return xgboost.Booster(model_file=bytearray(saved))


def trees_of(saved: bytes) -> Trees:
    """Trees whose sums are the booster's margins for float32 rows, less its base score."""
    model = json.loads(saved)["learner"]["gradient_booster"]["model"]
    trees = model["trees"]

    def numbers(name: str, kind: type = int) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in trees), kind)

    nodes = np.array([len(tree["left_children"]) for tree in trees])
    firsts, left = nodes.cumsum() - nodes, numbers("left_children")
    splits, roots = left >= 0, firsts.repeat(nodes)
    before, leaves_before = splits.cumsum() - splits, (~splits).cumsum() - ~splits
    names = np.where(splits, before - before[roots], ~(leaves_before - leaves_before[roots]))

    categorical = firsts.repeat([len(tree["categories_nodes"]) for tree in trees])
    owners = before[categorical + numbers("categories_nodes")]
    members = np.array([owners.repeat(numbers("categories_sizes")), numbers("categories")])

    values, blanks = numbers("split_conditions", np.float32), numbers("default_left")[splits] == 0
    thresholds = np.nextafter(values[splits], -np.inf)
    return make_trees(
        nodes // 2,
        distinct_tests(numbers("split_indices")[splits], thresholds, blanks, members),
        names[(roots + left)[splits]],
        names[(roots + numbers("right_children"))[splits]],
        values[~splits],
        max(model["tree_info"]) + 1,
    )
