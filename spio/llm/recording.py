"""The calls that a journal holds, for resuming a run or replaying one."""

from collections.abc import Iterable, Mapping
from typing import Any

from spio.llm.messages import Reply


def recorded_replies(events: Iterable[Mapping[str, Any]]) -> dict[str, Reply]:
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
