"""Everything that happened in a run, in order, one JSON object a line."""

import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

Event = dict[str, Any]


def read_events(file: Path) -> list[Event]:
    """The journal's whole events. A torn line, as a kill leaves it, ends the reading."""
    return _whole_lines(file)[0]


def _whole_lines(file: Path) -> tuple[list[Event], int]:
    events: list[Event] = []
    length = 0
    for line in file.read_bytes().splitlines(keepends=True):
        try:
            event = json.loads(line)
        except ValueError:
            break
        if not line.endswith(b"\n") or not isinstance(event, dict) or "event" not in event:
            break
        events.append(event)
        length += len(line)
    return events, length


class Journal:
    """Appends to `file`, after whatever an earlier attempt left there. Safe between threads."""

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = lambda: 0.0) -> None:
        self.earlier: list[Event] = []  # of the attempts that this one resumes
        self.events: list[Event] = []  # of this attempt
        self.listeners: list[Callable[[Event], None]] = []
        self._file = file
        self._clock = clock
        self._lock = threading.RLock()
        if file is not None and file.exists():
            self.earlier, length = _whole_lines(file)
            os.truncate(file, length)

    def append(self, event: str, *, sync: bool = False, **fields: Any) -> None:
        """Record an event. `sync` is for those that were paid for: they survive a power cut."""
        record = {"event": event, "at": round(self._clock(), 3), **fields}
        with self._lock:
            if self._file is not None:
                with self._file.open("ab") as stream:
                    stream.write(json.dumps(record).encode() + b"\n")
                    if sync:
                        stream.flush()
                        os.fsync(stream.fileno())
            self.events.append(record)
            for listener in self.listeners:
                listener(record)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.append("warning", text=text)

    @property
    def warnings(self) -> list[str]:
        return [event["text"] for event in self.events if event["event"] == "warning"]
