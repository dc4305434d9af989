"""One question to an LLM, and its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Ending = Literal["complete", "cut_off", "refused"]


@dataclass(frozen=True)
class Request:
    system: str
    prompt: str
    key: str  # the call's place in the run, which outlives changes in the prompt's wording
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int
    output_tokens: int
    ending: Ending = "complete"
    estimated: bool = False  # whether the token counts are ours, for want of the provider's
    # What the prompt referred to when this reply was written, which may be in an earlier run.
    about: Mapping[str, Any] = field(default_factory=dict)


class Provider(Protocol):
    model: str | None
    billed: bool  # whether its calls may cost money

    def send(self, request: Request) -> Reply: ...


def estimated_reply(request: Request, text: str, ending: Ending = "complete") -> Reply:
    """A reply that came without counts. Code and JSON run at about three bytes a token."""
    asked = len((request.system + request.prompt).encode()) // 3
    answered = min(len(text.encode()) // 3, request.max_tokens)
    return Reply(text, asked, answered, ending, estimated=True)
