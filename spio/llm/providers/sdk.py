"""What the two official SDKs have in common: keys, streams, and the meaning of their errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from spio.llm.messages import Exhausted, NoRoomForReply, Rejected, TooLong, Transient, Unavailable
from spio.runtime.errors import InputError

NO_KEY = "no-key"  # local servers want none, but the SDKs insist on one
TOO_LONG = re.compile(
    r"context.(size|length|window|limit)|too (long|large)|maximum (context|allowed)|max_model_len"
    r"|less than or equal to",
    re.I,
)

_REPLY = re.compile(r"max_(new_)?tokens|completion|output tokens", re.I)
_NO_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such) model|model.{0,80}not (found|exist)"
    r"|model identifier is invalid",
    re.I,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).{0,3}api.key|api.key.{0,10}(not valid|invalid)", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)
_SETTINGS = {"temperature": "llm.temperature", "effort": "llm.effort", "tokens": "llm.max_tokens"}


@dataclass(frozen=True)
class Login:
    source: str  # where the user keeps it
    key: str = field(default="", repr=False)  # if we have read it, and not the SDK

    def hidden_in(self, text: str) -> str:
        """A server may echo the key; we never do."""
        return " ".join((text.replace(self.key, "***") if self.key else text).split())


def server_address(name: str, base_url: str | None) -> str | None:
    return base_url or os.environ.get(f"{name.upper()}_BASE_URL") or None


def login(provider: str, variables: list[str], needed: bool) -> Login:
    """The key in the first of these environment variables that is set."""
    variable = next((name for name in variables if os.getenv(name, "").strip()), variables[0])
    key = os.environ.get(variable, "").strip()
    if not key and needed:
        raise InputError(
            f"llm={provider} needs a key, and {variable} is not set. Set it, or give llm.base_url "
            "for a local server, or use llm=manual."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return Login(variable, key or NO_KEY)


def documents(stream: Any) -> Iterator[dict[str, Any]]:
    """A stream's events, or the one whole message of a server that does not stream."""
    with stream:
        if "json" in stream.response.headers.get("content-type", ""):
            stream.response.read()
            yield stream.response.json()
        else:
            yield from (event.to_dict(warnings=False) for event in stream)


def text_of(content: Any) -> str:
    """Of a string, or of a list of parts, among which there may be thoughts."""
    if isinstance(content, list):
        return "".join(text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def count(usage: Any, name: str) -> int | None:
    value = usage.get(name) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and value >= 0 else None


@contextmanager
def translated_errors(sdk: ModuleType, login: Login, model: str) -> Iterator[None]:
    """Raise ours in place of the SDK's errors, and of those that it lets through."""
    silent = Transient("the provider was silent for longer than llm.timeout", billable=True)
    try:
        yield
    except sdk.APITimeoutError:
        raise silent from None
    except sdk.APIConnectionError as error:
        reached = type(error.__cause__).__name__ != "ConnectError"
        raise Transient("the connection to the provider failed", billable=reached) from None
    except sdk.APIError as error:
        raise _of_status(error, sdk.__name__, login, model) from None
    except (ValueError, TypeError, AttributeError):  # broken JSON, or JSON of another shape
        raise garbled() from None
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if library.startswith("httpx"):  # in the middle of a stream
            raise (silent if "Timeout" in type(error).__name__ else broken_off()) from None
        if library in ("botocore", "google") or isinstance(error, RuntimeError):
            raise Rejected(f"Signing in failed ({error}). Check {login.source}.") from None
        raise


def garbled() -> Transient:
    return Transient("the provider's response is not a message (check llm.base_url)", billable=True)


def broken_off() -> Transient:
    return Transient("the provider's reply broke off", billable=True)


def _of_status(error: Any, name: str, login: Login, model: str) -> Exception:
    """An error in the middle of a stream has the status 200, or none."""
    status, text = getattr(error, "status_code", 200), login.hidden_in(str(error.message))
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else None
    detail = str(body["message"]) if isinstance(body, dict) and "message" in body else text
    said = f"HTTP {status}: {login.hidden_in(detail)[:200]}"
    if status == 402 or _NO_CREDIT.search(text):
        return Exhausted(f"the account has no credit left ({said})")
    if status == 413 or (
        "request too large" in text.lower() if status == 429 else TOO_LONG.search(text)
    ):
        kind = NoRoomForReply if _REPLY.search(detail) else TooLong
        return kind(f"the prompt is too long for the model ({said})")
    if status in (200, 408, 409, 429) or status >= 500:
        state = "limits the rate" if status == 429 else "is overloaded or failing"
        wait, begun = _retry_after(error), status == 200
        return Transient(f"the provider {state} ({said})", wait=wait, billable=begun)
    if status == 404 or _NO_MODEL.search(text):
        ending = "ends in /v1" if name == "openai" else "does not end in /v1"
        return Rejected(
            f"The provider does not know the model '{model}' ({said}). "
            f"Check llm.model, and that a local server's llm.base_url {ending}."
        )
    if status in (401, 403) or _BAD_KEY.search(text):
        if login.key == NO_KEY:
            return Rejected(f"The provider needs a key, and {login.source} is not set ({said}).")
        return Rejected(f"The provider rejected the key ({said}). Check {login.source}.")
    for word, setting in _SETTINGS.items():
        if word in text:
            return Rejected(f"The provider rejected a setting ({said}). Change {setting}.")
    return Unavailable(f"the provider refused a request ({said})")


def _retry_after(error: Any) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(AttributeError, KeyError, ValueError):
            return max(0.0, unit * float(error.response.headers[header]))
    return None
