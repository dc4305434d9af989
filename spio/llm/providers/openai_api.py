"""OpenAI's Chat Completions API, which llama.cpp, vLLM and Ollama serve too."""

from typing import Any

from spio.core.settings.llm import LLMSettings
from spio.llm.messages import Ending, Reply, Request, estimated_reply
from spio.llm.providers import sdk

DEFAULT_MODEL = "gpt-6.2-sol"

_ENDINGS: dict[str | None, Ending] = {"length": "cut_off", "content_filter": "refused"}


class OpenAIProvider:
    billed = True

    def __init__(self, settings: LLMSettings) -> None:
        self.model: str | None = settings.model or DEFAULT_MODEL
        address = sdk.server_address("openai", settings.base_url)
        self._key = sdk.api_key("openai", address)
        self._sdk = sdk.import_sdk("openai")
        self._client = self._sdk.OpenAI(
            api_key=self._key, base_url=address, timeout=settings.timeout, max_retries=0
        )
        options = {"temperature": settings.temperature, "reasoning_effort": settings.effort}
        self._options = {name: value for name, value in options.items() if value is not None}
        # Some compatible servers know only the older name, and ignoring the limit would break
        # the caps. So they get both, until they object to one.
        self._limits = ["max_completion_tokens", *(["max_tokens"] if address else [])]

    def send(self, request: Request) -> Reply:
        with sdk.translated_errors(self._sdk, self._key, str(self.model)):
            completion = self._create(request, self._limits)
        choices = getattr(completion, "choices", None)
        message = getattr(choices[0], "message", None) if choices else None
        if not choices or not hasattr(message, "content") or message is None:
            raise sdk.garbled()
        text = message.content if isinstance(message.content, str) else ""
        ending = _ENDINGS.get(choices[0].finish_reason, "complete")
        if message.refusal:
            text, ending = str(message.refusal), "refused"
        usage = completion.usage
        asked, answered = sdk.count(usage, "prompt_tokens"), sdk.count(usage, "completion_tokens")
        if not asked or answered is None:
            return estimated_reply(request, text, ending)
        return Reply(text, asked, answered, ending)

    def _create(self, request: Request, limits: list[str]) -> Any:
        try:
            return self._client.chat.completions.create(
                model=self.model,
                messages=[
                    {"role": "system", "content": request.system},
                    {"role": "user", "content": request.prompt},
                ],
                **dict.fromkeys(limits, request.max_tokens),
                **self._options,
            )
        except (self._sdk.BadRequestError, self._sdk.UnprocessableEntityError) as error:
            # OpenAI's own complaint about the older name also mentions the newer.
            named = [name for name in reversed(limits) if name in str(error)]
            if len(limits) == 1 or not named:
                raise
            self._limits = [name for name in limits if name != named[0]]
            return self._create(request, self._limits)
