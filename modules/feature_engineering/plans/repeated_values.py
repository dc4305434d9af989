"""Treats quantities as labels too. Helps when exact values recur and each stands for something."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from .effects import TargetEffects
from .groups import GroupStatistics

KEYS: list[str] = []
COUNTED: list[str] = []
COVARIATES: list[str] = []


def build(task: Any) -> Pipeline:
    effects = TargetEffects([[key] for key in KEYS], COVARIATES, task)
    return make_pipeline(GroupStatistics(COUNTED, []), effects)
