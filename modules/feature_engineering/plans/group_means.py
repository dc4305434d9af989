"""The averages of each row's groups. Helps when rows of one group share a fate."""

from typing import Any

from .groups import GroupStatistics

GROUPS: list[str] = []
AVERAGED: list[str] = []


def build(task: Any) -> GroupStatistics:
    return GroupStatistics(GROUPS, AVERAGED)
