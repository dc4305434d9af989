"""Keeps the strongest columns of a wide table. Helps when most of them are noise."""

from typing import Any

from ...common.plans.screen import KeepStrongest

COUNT = 100


def build(task: Any) -> KeepStrongest:
    return KeepStrongest(COUNT, task)
