"""The `llm.*` keys (see docs/llm.md)."""

from dataclasses import dataclass

from spio.core.settings.keys import Amount, Count, PositiveAmount, PositiveCount

PROVIDERS = ("none", "anthropic", "openai", "manual", "replay")
SHARES = ("schema", "summary", "rows")


@dataclass
class LLMSettings:
    provider: str = "none"
    model: str | None = None
    base_url: str | None = None
    share: str = "summary"  # what the provider sees of the table
    rounds: PositiveCount = 2  # turns of each module in which the LLM plans
    repairs: Count = 5  # tries to mend one plan
    max_tokens: PositiveCount = 8192  # of one reply, thinking included
    temperature: float | None = None  # sent only if set; `openai` only
    effort: str | None = None  # how hard the model thinks; sent only if set
    timeout: PositiveAmount = 300.0  # seconds for one call
    retries: Count = 3  # after a rate limit, an overload or a time-out
    concurrency: PositiveCount = 4  # calls at once
    input_price: Amount | None = None  # US dollars for a million tokens
    output_price: Amount | None = None
    folder: str | None = None  # `manual`: where prompts and replies go; default <out>/llm
    run: str | None = None  # `replay`: the recorded run's folder, or its journal
    unconfined: bool = False  # run generated code even where it cannot be confined
