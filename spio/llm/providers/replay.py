"""Answers from the journal of an earlier run."""

from pathlib import Path

from spio.core.journal import read_events
from spio.llm.errors import Unavailable
from spio.llm.messages import Reply, Request
from spio.llm.recording import recorded_replies
from spio.runtime.errors import InputError


class ReplayProvider:
    model: str | None = None
    billed = False

    def __init__(self, run: Path) -> None:
        file = run / "journal.jsonl" if run.is_dir() else run
        try:
            self._replies = recorded_replies(read_events(file))
        except OSError as error:
            raise InputError(
                f"Cannot read {file} ({error.strerror}). llm.run must be a run folder or a journal."
            ) from None
        except KeyError as error:
            raise InputError(f"{file} is damaged: a recorded call has no {error}.") from None
        if not self._replies:
            raise InputError(f"{file} records no LLM call. llm.run must be a run that used one.")

    def send(self, request: Request) -> Reply:
        if request.key not in self._replies:
            raise Unavailable(f"the recording has no reply for {request.key}")
        return self._replies[request.key]
