"""OpenAI's Chat Completions API, which Azure, llama.cpp, vLLM and Ollama serve too."""

import os
import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl

from spio.core.extras import optional_library
from spio.core.settings.llm import LLMSettings
from spio.llm.messages import Ending, Reply, Request, estimated_reply
from spio.llm.providers import sdk
from spio.runtime.errors import InputError

DEFAULT_MODEL = "gpt-6.2-sol"

_ENDINGS: dict[str | None, Ending] = {"length": "cut_off", "content_filter": "refused"}
_LIMITS = "max_tokens", "max_completion_tokens"


class OpenAIProvider:
    billed = True

    def __init__(self, settings: LLMSettings) -> None:
        self.model: str | None = settings.model or DEFAULT_MODEL
        self._sdk = optional_library("openai", "llm")
        address = sdk.server_address("openai", settings.base_url)
        self._client, self._login = _client(self._sdk, settings, address)
        options = {"temperature": settings.temperature, "reasoning_effort": settings.effort}
        self._options = {name: value for name, value in options.items() if value is not None}
        # Some compatible servers know only the limit's older name, and ignoring it would break the
        # caps. So they get both, and the other options that not all know, until they object.
        self._unsent = set() if address else {"max_tokens"}

    def send(self, request: Request) -> Reply:
        with sdk.translated_errors(self._sdk, self._login, str(self.model)):
            return _reply(request, sdk.documents(self._create(request)))

    def _create(self, request: Request) -> Any:
        wanted: dict[str, Any] = dict.fromkeys(_LIMITS, request.max_tokens)
        wanted |= {"store": False, "stream_options": {"include_usage": True}}
        sent = {name: value for name, value in wanted.items() if name not in self._unsent}
        try:
            return self._client.chat.completions.create(
                model=self.model,
                messages=[
                    {"role": "system", "content": request.system},
                    {"role": "user", "content": request.prompt},
                ],
                stream=True,
                **sent,
                **self._options,
            )
        except (self._sdk.BadRequestError, self._sdk.UnprocessableEntityError) as error:
            spare = [name for name in sent if name not in _LIMITS or sent.keys() >= set(_LIMITS)]
            # OpenAI's own complaint about the older name also mentions the newer.
            named = [name for name in spare if re.search(rf"\b{name}\b", str(error))]
            if not named or sdk.TOO_LONG.search(str(error)):
                raise
            self._unsent.add(named[0])
            return self._create(request)


def _client(
    openai: ModuleType, settings: LLMSettings, address: str | None
) -> tuple[Any, sdk.Login]:
    azure = settings.provider == "azure"
    if azure:
        address = settings.base_url or os.getenv("AZURE_OPENAI_ENDPOINT")
    base, _, query = (address or "").partition("?")
    base, parameters = base.rstrip("/").removesuffix("/chat/completions"), dict(parse_qsl(query))
    options = {"default_query": parameters, "timeout": settings.timeout, "max_retries": 0}
    if not (azure or "api-version" in parameters):
        login = sdk.login("openai", ["OPENAI_API_KEY"], not address)
        return openai.OpenAI(api_key=login.key, base_url=base or None, **options), login
    version = parameters.get("api-version") or os.getenv("OPENAI_API_VERSION")
    if not (base and version):
        raise InputError(
            "llm=azure needs an endpoint and an API version. Set llm.base_url to the deployment's "
            "address with its ?api-version=, or set AZURE_OPENAI_ENDPOINT and OPENAI_API_VERSION."
        )
    variables = ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", *["OPENAI_API_KEY"] * (not azure)]
    login = sdk.login(settings.provider, variables, needed=False)
    key = {"azure_ad_token" if login.source.endswith("TOKEN") else "api_key": login.key}
    base += "/openai" * (not base.partition("//")[2].count("/"))  # the resource's bare address
    return openai.AzureOpenAI(base_url=base, api_version=version, **key, **options), login


def _reply(request: Request, chunks: Iterable[dict[str, Any]]) -> Reply:
    text, refusal, usage, reason, begun, whole = "", "", None, None, False, False
    for chunk in chunks:
        usage = chunk.get("usage") or usage
        for choice in (chunk.get("choices") or [])[:1]:
            part = choice.get("delta") or choice.get("message") or {}
            begun, whole = True, "message" in choice
            text += sdk.text_of(part.get("content"))
            refusal += sdk.text_of(part.get("refusal"))
            reason = choice.get("finish_reason") or reason
    if not (begun and (reason or usage or whole)):
        raise sdk.broken_off() if begun else sdk.garbled()
    text, ending = (
        refusal or text,
        _ENDINGS.get("content_filter" if refusal else reason, "complete"),
    )
    asked, answered = sdk.count(usage, "prompt_tokens"), sdk.count(usage, "completion_tokens")
    if not (usage and asked) or answered is None:
        return estimated_reply(request, text, ending)
    details = usage.get("prompt_tokens_details")
    cached, stored = (sdk.count(details, n) or 0 for n in ("cached_tokens", "cache_write_tokens"))
    return Reply(text, asked, answered, ending, cached_tokens=cached, stored_tokens=stored)
