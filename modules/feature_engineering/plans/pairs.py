"""What pairs of labels say about the target. Helps when each has too many values to split on."""

from typing import Any

from .effects import TargetEffects

PAIRS: list[list[str]] = []
COVARIATES: list[str] = []


def build(task: Any) -> TargetEffects:
    return TargetEffects(PAIRS, COVARIATES, task)
