"""Reads an XGBoost booster's trees."""

import json
from itertools import chain

import numpy as np
import xgboost

from .questions import Questions
from .trees import Trees


def trees_of(booster: xgboost.Booster) -> Trees:
    """Trees whose sums are the booster's margins for float32 rows, less its base score."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = model["trees"]

    def numbers(name: str, kind: type = int) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in trees), kind)

    nodes = np.array([len(tree["left_children"]) for tree in trees])
    firsts, left = nodes.cumsum() - nodes, numbers("left_children")
    cuts, roots = left >= 0, firsts.repeat(nodes)
    cuts_before, leaves_before = cuts.cumsum() - cuts, (~cuts).cumsum() - ~cuts
    names = np.where(
        cuts, cuts_before - cuts_before[roots], ~(leaves_before - leaves_before[roots])
    )

    labelled = firsts.repeat([len(tree["categories_nodes"]) for tree in trees])
    owners = cuts_before[labelled + numbers("categories_nodes")]
    members = np.array([owners.repeat(numbers("categories_sizes")), numbers("categories")])

    values = numbers("split_conditions", np.float32)
    limits, blanks = np.nextafter(values[cuts], -np.inf), numbers("default_left")[cuts] == 0
    return Trees(
        nodes // 2,
        Questions(numbers("split_indices")[cuts], limits, blanks, members),
        names[(roots + left)[cuts]],
        names[(roots + numbers("right_children"))[cuts]],
        values[~cuts],
        max(model["tree_info"]) + 1,
    )
