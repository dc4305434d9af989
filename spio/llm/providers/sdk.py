"""What the two official SDKs have in common: keys, and the meaning of their errors."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from spio.llm.messages import Exhausted, Rejected, TooLong, Transient, Unavailable
from spio.runtime.errors import InputError

NO_KEY = "no-key"  # local servers want none, but the SDKs insist on one

_TOO_LONG = re.compile(r"context.(size|length|window)|too (long|large)|maximum context", re.I)
_LONG_REPLY = re.compile(r"max_(completion_)?tokens.{0,40}too large")
_NO_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such) model|model.{0,80}not (found|exist)",
    re.I,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).{0,3}api.key|api.key.{0,10}(not valid|invalid)", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)
_SETTINGS = {"temperature": "llm.temperature", "effort": "llm.effort", "tokens": "llm.max_tokens"}


def server_address(name: str, base_url: str | None) -> str | None:
    return base_url or os.environ.get(f"{name.upper()}_BASE_URL") or None


def api_key(name: str, base_url: str | None) -> str:
    """The key from the SDK's usual variable. Only the maker's own service is sure to need one."""
    variable = f"{name.upper()}_API_KEY"
    key = os.environ.get(variable, "").strip()
    if not key and base_url is None:
        raise InputError(
            f"llm={name} needs a key, and {variable} is not set. Set it, or give llm.base_url "
            "for a local server, or use llm=manual."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return key or NO_KEY


def import_sdk(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"llm={name} needs the {name} package: pip install {name}") from None


def count(usage: Any, name: str) -> int | None:
    value = getattr(usage, name, None)
    return value if isinstance(value, int) and value >= 0 else None


@contextmanager
def translated_errors(sdk: ModuleType, key: str, model: str) -> Iterator[None]:
    """Raise ours in place of the SDK's errors. A server may echo the key; we never do."""
    try:
        yield
    except sdk.APITimeoutError:
        raise Transient("the provider did not answer within llm.timeout", billable=True) from None
    except sdk.APIConnectionError as error:
        reached = type(error.__cause__).__name__ != "ConnectError"
        raise Transient("the connection to the provider failed", billable=reached) from None
    except sdk.APIStatusError as error:
        raise _of_status(error, sdk.__name__, key, model) from None
    except (sdk.APIError, ValueError):  # broken JSON comes through as it is
        raise garbled() from None


def garbled() -> Transient:
    return Transient("the provider's response is not a message (check llm.base_url)", billable=True)


def _of_status(error: Any, name: str, key: str, model: str) -> Exception:
    status, text = error.status_code, " ".join(str(error.message).replace(key, "***").split())
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else None
    detail = str(body["message"]) if isinstance(body, dict) and "message" in body else text
    said = f"HTTP {status}: {' '.join(detail.replace(key, '***').split())[:200]}"
    variable = f"{name.upper()}_API_KEY"
    if status == 402 or _NO_CREDIT.search(text):
        return Exhausted(f"the account has no credit left ({said})")
    if status == 413 or (status != 429 and _TOO_LONG.search(text) and not _LONG_REPLY.search(text)):
        return TooLong(f"the prompt is too long for the model ({said})")
    if status in (408, 409, 429) or status >= 500:
        state = "limits the rate" if status == 429 else "is overloaded or failing"
        return Transient(f"the provider {state} ({said})", wait=_retry_after(error))
    if status == 404 or _NO_MODEL.search(text):
        ending = "ends in /v1" if name == "openai" else "does not end in /v1"
        return Rejected(
            f"The provider does not know the model '{model}' ({said}). "
            f"Check llm.model, and that llm.base_url, if set, {ending}."
        )
    if status in (401, 403) or _BAD_KEY.search(text):
        if key == NO_KEY:
            return Rejected(f"The provider needs a key, and {variable} is not set ({said}).")
        return Rejected(f"The provider rejected the key ({said}). Check {variable}.")
    for word, setting in _SETTINGS.items():
        if word in text:
            return Rejected(f"The provider rejected a setting ({said}). Change {setting}.")
    return Unavailable(f"the provider refused a request ({said})")


def _retry_after(error: Any) -> float | None:
    try:
        return max(0.0, float(error.response.headers["retry-after"]))
    except (KeyError, ValueError):
        return None
