"""The run's clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Allowance:
    """The scheduler's shares, as agents see them: seconds of one core, for one fold."""

    baseline: float  # a fit of the baseline model
    model: float  # a fit of another model


class Budget:
    """Wall-clock seconds, less those spent waiting for an LLM or a person."""

    def __init__(
        self, seconds: float, spent: float = 0.0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.seconds = seconds
        self._clock = clock
        self._origin = clock() - spent
        self._paused_at: float | None = None

    @property
    def spent(self) -> float:
        paused_at = self._paused_at
        return (self._clock() if paused_at is None else paused_at) - self._origin

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self._paused_at is not None:
            yield
            return
        self._paused_at = start = self._clock()
        try:
            yield
        finally:
            self._origin += self._clock() - start
            self._paused_at = None
