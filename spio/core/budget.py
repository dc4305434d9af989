"""The run's clock."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass


@dataclass(frozen=True)
class Allowance:
    """The scheduler's shares of time, as agents are told them.

    Sizes are seconds of one core of a 2 GHz Xeon, for one fold. They are settled before the search,
    so that a plan does not depend on the clock. What is left now only rules plans out.
    """

    speed: float  # such seconds in one of a worker's own
    # Sizes
    pace: float  # of the whole search
    baseline: float  # of a fit of the baseline model
    model: float  # of a fit of another model
    patient_fit: float  # of the baseline model at a slow learning rate
    trial: float  # of one of its fits while its settings are searched
    boosting_search: float  # of all those trials
    pairs: float  # of a main and a related row, in one pass over the related tables
    # What is left now, in the same unit
    left: float
    for_models: float  # to try further model families
    for_variants: float  # to try other settings of these
    for_gambles: float  # to try one prefix that will probably not help
    # Seconds of the budget
    deadline: float  # the search ends when this many are spent
    for_embeddings: float  # of all the texts
    written_fit: float  # that an LLM is told to keep a fit within
    ideas: float  # for measuring the ideas of one reply
    smoke_test: float  # for one run of generated code on a sample
    failures: float  # that an LLM's failing plans may use in all


class Budget:
    """Wall-clock seconds, less those spent waiting for an LLM or a person."""

    def __init__(
        self, seconds: float, spent: float = 0.0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.seconds = seconds
        self._clock = clock
        self._origin = clock() - spent
        self._paused_at: float | None = None
        self._whole: Budget | None = None

    @property
    def spent(self) -> float:
        paused_at = self._paused_at
        return (self._clock() if paused_at is None else paused_at) - self._origin

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def part(self, seconds: float) -> "Budget":
        """A budget for the next stretch of this one. Pausing it pauses both."""
        part = Budget(seconds, clock=self._clock)
        part._whole = self
        return part

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self._paused_at is not None:
            yield
            return
        self._paused_at = start = self._clock()
        try:
            with self._whole.paused() if self._whole else nullcontext():
                yield
        finally:
            self._origin += self._clock() - start
            self._paused_at = None
