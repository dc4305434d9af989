"""GRACE-DS: the audit of any pipeline, and an environment in which any agent can build one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spio.grace.environment import Environment

__all__ = ["Environment"]


def __getattr__(name: str) -> Any:
    if name != "Environment":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("spio.grace.environment").Environment
