"""Calendar fields, parts of strings, and many-valued labels' counts and effects on the target."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from .dates import DateParts
from .effects import TargetEffects
from .groups import GroupStatistics
from .strings import StringParts

DATES: list[str] = []
PARTS: dict[str, tuple[str, str, str]] = {}
KEYS: list[str] = []
COUNTED: list[str] = []
COVARIATES: list[str] = []


def build(task: Any) -> Pipeline:
    steps: list[Any] = [DateParts(DATES)] if DATES else []
    if PARTS:
        steps.append(StringParts(PARTS))
    if KEYS:
        steps.append(GroupStatistics(COUNTED, []))
        steps.append(TargetEffects([[key] for key in KEYS], COVARIATES, task))
    return make_pipeline(*steps)
