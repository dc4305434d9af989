"""One question to an LLM, its answer, and how it can fail. Wrong settings raise InputError."""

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


class Unavailable(Exception):
    """This call has no answer. The caller goes on with what it has, and says why."""


class TooLong(Unavailable):
    """The prompt is more than the model's context, or the caps, allow. A shorter one may do."""


class Exhausted(Unavailable):
    """No later call will be answered either."""


class Rejected(Exception):
    """The provider refuses the key, the model or another setting."""


class Transient(Exception):
    """A rate limit, an overload, a time-out or a garbled response: worth another try."""

    def __init__(self, reason: str, *, wait: float | None = None, billable: bool = False) -> None:
        super().__init__(reason)
        self.wait = wait  # seconds, if the provider named them
        self.billable = billable  # whether the provider may have done the work regardless
