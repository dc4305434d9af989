"""Keeps the strongest features. Helps when most of them are noise."""

from typing import Any

from ...common.plans.screen import KeepStrongest

COUNT = 20


def build(task: Any) -> KeepStrongest:
    return KeepStrongest(COUNT, task)
