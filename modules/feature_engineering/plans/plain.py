"""Adds nothing: the measure against which every other feature plan is judged."""

from typing import Any

from .sparse_labels import DropSparseLabels


def build(task: Any) -> DropSparseLabels:
    return DropSparseLabels()
