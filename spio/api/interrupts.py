"""Ctrl-C, during and after the search."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spio.output.run_folder import Run


class Interrupted(KeyboardInterrupt):
    """Raised once the best model so far is safe in `run`."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"The best model so far is in {run.folder}.")
        self.run = run


@contextmanager
def held_back() -> Iterator[threading.Event]:
    """A first Ctrl-C only sets the event, so that saving goes on. A second one goes through."""
    pressed = threading.Event()

    def hold(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    signals = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    ]
    for number in signals:
        signal.signal(number, hold)
    try:
        yield pressed
    finally:
        for number in signals:
            signal.signal(number, signal.default_int_handler)
