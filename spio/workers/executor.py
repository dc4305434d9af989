"""What runs jobs, wherever its workers are. A job names its large data by key, never by file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Input:
    """As an argument: data that the executor holds. The function gets a file that it may read."""

    key: str


@dataclass(frozen=True)
class Output:
    """As an argument: the function gets a binary stream, and the executor holds what it writes."""

    key: str


@dataclass(frozen=True)
class Job:
    """Calls `function(**arguments)` in a worker process.

    The result may hold only what JSON does, numeric arrays and bytes: the process that owns the
    labels never unpickles what a worker wrote.
    """

    function: str  # "package.module:name"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seconds: float = 600.0  # then it is killed
    confined: bool = False  # and in a process that runs no other job
    threads: int = 1
    lasting: bool = False  # in a process that keeps what its libraries load for later jobs


@dataclass(frozen=True)
class Done:
    value: Any
    seconds: float
    printed: str = ""
    cpu_seconds: float = 0.0
    peak_bytes: int = 0  # of its process, which may have run other jobs


@dataclass(frozen=True)
class Stopped:
    cause: Literal["error", "timeout", "memory", "crash"]
    reason: str
    seconds: float
    step: str | None = None  # whose plan raised, if one did
    printed: str = ""


class Executor(ABC):
    """Runs up to `jobs` jobs at once. Any thread may call it."""

    jobs: int

    @abstractmethod
    def put(self, key: str, value: object) -> None:
        """Hold `value`, pickled, for jobs that name `Input(key)`."""

    @abstractmethod
    def run(self, job: Job) -> Done | Stopped:
        """Wait for a free worker, and then for the job's end."""

    @abstractmethod
    def kill(self) -> None:
        """Stop the jobs that are running."""

    @abstractmethod
    def close(self) -> None:
        """Stop for good, and forget all data."""

    def run_all(self, jobs: Iterable[Job]) -> list[Done | Stopped]:
        pool = ThreadPoolExecutor(self.jobs)
        try:
            return list(pool.map(self.run, jobs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
