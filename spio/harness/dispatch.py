"""Keeps every worker busy with the most urgent action that can start."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Need = TypeVar("Need")
Action = tuple[Hashable, Callable[[], None]]  # its name, and the blocking call that does it


class Dispatcher(Generic[Need]):
    """Works through needs: those that `meet` waits for, those left with `queue`, and `supply`'s.

    `actions(need)` lists what could be started for a need now, and is empty once the need is met
    or hopeless. An action that is running already is not started again. `supply` is asked afresh
    whenever an action has ended, by the thread that waits.
    """

    def __init__(self, threads: int, actions: Callable[[Need], list[Action]]) -> None:
        self._actions = actions
        self._urgent: list[Need] = []
        self._later: list[Need] = []
        self.supply: Callable[[], list[Need]] = list
        self._supplied: list[Need] = []
        self._running: set[Hashable] = set()
        self._ended = False
        self._changed = threading.Condition()
        self._error: BaseException | None = None
        self._closed = False
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def meet(self, needs: Iterable[Need]) -> None:
        self._urgent = list(needs)
        try:
            while any(map(self._actions, self._urgent)):
                self.wait()
        finally:
            self._urgent = []
        if self._error is not None:
            raise self._error

    def wait(self) -> None:
        """Until an action ends, or briefly: time alone can make a need hopeless."""
        self._supplied = self.supply()
        with self._changed:
            self._changed.notify_all()
            if not self._ended:
                self._changed.wait(0.25)
            self._ended = False
        if self._error is not None:
            raise self._error

    def queue(self, needs: Iterable[Need]) -> None:
        """Replace the work that fills idle workers."""
        with self._changed:
            self._later = list(needs)
            self._changed.notify_all()

    def make_room(self) -> None:
        """Start no more of the queued work, and return when a worker is free."""
        with self._changed:
            self._later, self._supplied = [], []
            self._changed.wait_for(lambda: self._error or len(self._running) < len(self._threads))

    def close(self, kill: Callable[[], None]) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            while thread.is_alive():
                kill()
                thread.join(0.05)

    def _next(self) -> Action | None:
        for need in (*self._urgent, *self._later, *self._supplied):
            for action in self._actions(need):
                if action[0] not in self._running:
                    return action
        return None

    def _serve(self) -> None:
        try:
            while True:
                with self._changed:
                    while not self._closed and (action := self._next()) is None:
                        self._changed.wait()
                    if self._closed or action is None:
                        return
                    self._running.add(action[0])
                action[1]()
                with self._changed:
                    self._running.remove(action[0])
                    self._ended = True
                    self._changed.notify_all()
        except BaseException as error:  # a full disk, say: the waiting thread raises it
            with self._changed:
                self._error = error
                self._changed.notify_all()
