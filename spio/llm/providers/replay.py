"""Answers from a journal: that of an earlier run, or of the attempts that this one resumes."""

from pathlib import Path

from spio.core.journal import Event, read_events
from spio.llm.messages import Reply, Request, Unavailable
from spio.runtime.errors import InputError


def recorded_replies(events: list[Event]) -> dict[str, Reply]:
    """Replies by key. Prompts are not compared: they quote scores, which timing can change."""
    return {
        event["key"]: Reply(
            event["reply"],
            event["input_tokens"],
            event["output_tokens"],
            event.get("ending", "complete"),
            event.get("estimated", False),
            event.get("about", {}),
        )
        for event in events
        if event["event"] == "llm"
    }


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
