"""A piece of work for a worker process, and how it can end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Output:
    """As an argument, reaches the function as an open binary file, even under confinement."""

    file: Path


@dataclass(frozen=True)
class Job:
    """Calls `function(**arguments)` in a process of its own.

    The result may hold only what JSON does, numeric arrays and bytes: the process that owns the
    labels never unpickles what a worker wrote.
    """

    function: str  # "package.module:name"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 600.0  # then it is killed
    confined: bool = False
    reads: tuple[Path, ...] = ()  # files that it may read under confinement
    threads: int = 1


@dataclass(frozen=True)
class Done:
    value: Any
    seconds: float
    printed: str = ""
    cpu_seconds: float = 0.0
    peak_bytes: int = 0


@dataclass(frozen=True)
class Stopped:
    cause: Literal["error", "timeout", "memory", "crash"]
    reason: str
    seconds: float
    module: str | None = None  # of the plan that raised, if one did
    printed: str = ""
