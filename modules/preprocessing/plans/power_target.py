"""Learns a root or the logarithm of the target. Helps when errors grow with the target."""

from typing import Any

from sklearn.preprocessing import FunctionTransformer

from .powers import PowerTarget

TARGET = {"power": 0.5}


def build(task: Any) -> FunctionTransformer:
    return FunctionTransformer()


def build_target(task: Any) -> PowerTarget:
    return PowerTarget(**TARGET)
