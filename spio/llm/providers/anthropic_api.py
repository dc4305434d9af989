"""Anthropic's Messages API: its own, Bedrock's, Vertex's, and servers that imitate it."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

from spio.core.extras import optional_library
from spio.core.settings.llm import LLMSettings
from spio.llm.messages import Ending, Reply, Request, estimated_reply
from spio.llm.providers import sdk
from spio.runtime.errors import InputError

DEFAULT_MODEL = "claude-sonnet-5-6"

_ENDINGS: dict[str | None, Ending] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
}
# The SDK's client, the package that signs in for it, and what that reads.
_CLOUDS = {
    "bedrock": ("AnthropicBedrock", "botocore", "your AWS credentials"),
    "vertex": ("AnthropicVertex", "google.auth", "your Google application default credentials"),
}


class AnthropicProvider:
    billed = True

    def __init__(self, settings: LLMSettings) -> None:
        if settings.temperature is not None:
            raise InputError("Anthropic's API takes no temperature. Leave llm.temperature unset.")
        self.model: str | None = settings.model or DEFAULT_MODEL
        self._sdk = optional_library("anthropic", "llm")
        self._client, self._login = _client(self._sdk, settings)
        self._options = {"output_config": {"effort": settings.effort}} if settings.effort else {}

    def send(self, request: Request) -> Reply:
        content: Any = request.prompt
        if request.fixed:
            fixed, rest = request.prompt[: request.fixed], request.prompt[request.fixed :]
            content = [
                {"type": "text", "text": fixed, "cache_control": {"type": "ephemeral"}},
                {"type": "text", "text": rest},
            ]
        with sdk.translated_errors(self._sdk, self._login, str(self.model)):
            stream = self._client.messages.create(
                model=self.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": content}],
                stream=True,
                **self._options,
            )
            return _reply(request, sdk.documents(stream))


def _client(anthropic: ModuleType, settings: LLMSettings) -> tuple[Any, sdk.Login]:
    # The retries are ours: this SDK would sleep for as long as Retry-After says.
    options = {"timeout": settings.timeout, "max_retries": 0}
    if settings.provider in _CLOUDS:
        client, package, source = _CLOUDS[settings.provider]
        optional_library(package, settings.provider)
        try:
            made = getattr(anthropic, client)(base_url=settings.base_url, **options)
        except Exception as error:  # such as a missing region or profile
            raise InputError(f"llm={settings.provider} is not set up. {error}") from None
        return made, sdk.Login(source, getattr(made, "api_key", None) or "")
    address = sdk.server_address("anthropic", settings.base_url)
    login = sdk.login("anthropic", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], not address)
    key = {login.source.removeprefix("ANTHROPIC_").lower(): login.key}
    return anthropic.Anthropic(base_url=address, **key, **options), login


def _reply(request: Request, events: Iterable[dict[str, Any]]) -> Reply:
    text, usage, reason, begun = "", dict[str, Any](), None, False
    for event in events:
        part = event.get("message") or event.get("content_block") or event.get("delta") or event
        begun |= isinstance(part.get("content"), list)
        text += sdk.text_of(part.get("content") or part.get("text"))
        reason = part.get("stop_reason") or reason
        counts = event.get("usage") or part.get("usage") or {}
        usage |= {name: count for name, count in counts.items() if count is not None}
    if not begun:
        raise sdk.garbled()
    if reason is None and "content" not in event:
        raise sdk.broken_off()
    ending = _ENDINGS.get(reason, "complete")
    asked, answered = sdk.count(usage, "input_tokens"), sdk.count(usage, "output_tokens")
    if asked is None or answered is None:
        return estimated_reply(request, text, ending)
    cached = sdk.count(usage, "cache_read_input_tokens") or 0
    stored = sdk.count(usage, "cache_creation_input_tokens") or 0
    return Reply(
        text, asked + cached + stored, answered, ending, cached_tokens=cached, stored_tokens=stored
    )
