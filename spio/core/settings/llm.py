"""The `llm.*` keys (see docs/llm.md)."""

from dataclasses import dataclass

from spio.core.settings.keys import Amount, Count, PositiveAmount, PositiveCount

HOSTED = ("anthropic", "openai", "bedrock", "vertex", "azure")
PROVIDERS = ("none", *HOSTED, "manual", "replay")
SHARES = ("schema", "summary", "rows")


@dataclass
class LLMSettings:
    provider: str = "none"
    model: str | None = None
    base_url: str | None = None
    share: str = "summary"  # what the provider sees of the table
    rounds: PositiveCount = 2  # turns of each module in which the LLM plans
    repairs: Count = 5  # tries to mend one plan
    max_tokens: PositiveCount = 32_000  # of one reply, thinking included
    temperature: float | None = None  # sent only if set; `openai` and `azure` only
    effort: str | None = None  # how hard the model thinks; sent only if set
    timeout: PositiveAmount = 300.0  # seconds for which a provider may be silent
    retries: Count = 3  # after a rate limit, an overload or a time-out
    concurrency: PositiveCount = 4  # calls at once
    input_price: Amount | None = None  # US dollars for a million tokens
    output_price: Amount | None = None
    folder: str | None = None  # `manual`: where prompts and replies go; default <out>/llm
    run: str | None = None  # `replay`: the recorded run's folder, or its journal
    unconfined: bool = False  # run generated code even where it cannot be confined
    cached_price: Amount | None = None  # of input from the cache; default a tenth of input_price
    dry_run: bool = False  # show the first prompts and the likely cost, and send nothing
