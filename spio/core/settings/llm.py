"""The `llm.*` keys."""

from dataclasses import dataclass


@dataclass
class LLMSettings:
    provider: str = "none"
    model: str | None = None
    base_url: str | None = None
    share: str = "summary"
