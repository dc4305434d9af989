"""Learns a root or the logarithm of the target. Helps when errors grow with the target."""

from typing import Any

from .powers import PowerTarget
from .tidy import DropConstant

TARGET = {"power": 0.5}


def build(task: Any) -> DropConstant:
    return DropConstant()


def build_target(task: Any) -> PowerTarget:
    return PowerTarget(**TARGET)
