"""One question to an LLM, its answer, and how it can fail. Wrong settings raise InputError."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Ending = Literal["complete", "cut_off", "refused"]

_PIECE = re.compile(r" ?[A-Za-z]{1,8}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}|\s+|.")


@dataclass(frozen=True)
class Request:
    system: str
    prompt: str
    key: str  # the call's place in the run, which outlives changes in the prompt's wording
    max_tokens: int
    fixed: int = 0  # so many of the prompt's first characters begin the run's other prompts too


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # of the input, read from the provider's cache
    stored_tokens: int = 0  # of the input, written to it

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "Usage":
        return cls(*(event.get(name, 0) for name in cls.__dataclass_fields__))


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int
    output_tokens: int
    ending: Ending = "complete"
    estimated: bool = False  # whether the token counts are ours, for want of the provider's
    # What the prompt referred to when this reply was written, which may be in an earlier run.
    about: Mapping[str, Any] = field(default_factory=dict)
    cached_tokens: int = 0
    stored_tokens: int = 0

    @property
    def usage(self) -> Usage:
        return Usage.of(vars(self))


class Provider(Protocol):
    model: str | None
    billed: bool  # whether its calls may cost money

    def send(self, request: Request) -> Reply: ...


def tokens_in(text: str) -> int:
    """An estimate. Bytes are a poor guide: a list of numbers has twice the tokens of prose.

    >>> tokens_in("the mean target"), tokens_in("12% [9.28], 3% [8.57]")
    (3, 15)
    """
    return len(_PIECE.findall(text))


def estimated_reply(request: Request, text: str, ending: Ending = "complete") -> Reply:
    """A reply that came without counts."""
    answered = min(tokens_in(text), request.max_tokens)
    return Reply(text, tokens_in(request.system + request.prompt), answered, ending, estimated=True)


class Unavailable(Exception):
    """This call has no answer. The caller goes on with what it has, and says why."""


class TooLong(Unavailable):
    """The prompt is more than the model's context, or the caps, allow. A shorter one may do."""


class NoRoomForReply(TooLong):
    """The limit counts the reply's `max_tokens`, so a lower one may do too."""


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
