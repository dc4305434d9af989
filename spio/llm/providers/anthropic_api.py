"""Anthropic's Messages API, and servers that imitate it."""

import os
from typing import Any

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


class AnthropicProvider:
    billed = True

    def __init__(self, settings: LLMSettings) -> None:
        if settings.temperature is not None:
            raise InputError("Anthropic's API takes no temperature. Leave llm.temperature unset.")
        self.model: str | None = settings.model or DEFAULT_MODEL
        address = sdk.server_address("anthropic", settings.base_url)
        token = None if os.getenv("ANTHROPIC_API_KEY") else os.getenv("ANTHROPIC_AUTH_TOKEN")
        self._key = token or sdk.api_key("anthropic", address)
        self._sdk = sdk.import_sdk("anthropic")
        # The retries are ours: this SDK would sleep for as long as Retry-After says.
        self._client = self._sdk.Anthropic(
            base_url=address,
            timeout=settings.timeout,
            max_retries=0,
            **{"auth_token" if token else "api_key": self._key},
        )
        self._options: dict[str, Any] = {"timeout": settings.timeout}
        if settings.effort:
            self._options["output_config"] = {"effort": settings.effort}

    def send(self, request: Request) -> Reply:
        with sdk.translated_errors(self._sdk, self._key, str(self.model)):
            message = self._client.messages.create(
                model=self.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=[{"role": "user", "content": request.prompt}],
                **self._options,
            )
        blocks = getattr(message, "content", None)
        if not isinstance(blocks, list):
            raise sdk.garbled()
        texts = (getattr(block, "text", None) for block in blocks)
        text = "".join(part for part in texts if isinstance(part, str))
        ending = _ENDINGS.get(message.stop_reason, "complete")
        asked, answered = (sdk.count(message.usage, f"{s}_tokens") for s in ("input", "output"))
        if asked is None or answered is None:
            return estimated_reply(request, text, ending)
        for cached in ("cache_read_input_tokens", "cache_creation_input_tokens"):
            asked += sdk.count(message.usage, cached) or 0
        return Reply(text, asked, answered, ending)
