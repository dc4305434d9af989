"""The providers. Each SDK is imported only when it is chosen."""

from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

from spio.core.settings import Settings
from spio.core.settings.keys import build
from spio.core.settings.limits import one_of
from spio.core.settings.llm import HOSTED, PROVIDERS, SHARES, LLMSettings
from spio.llm.messages import Provider, Reply, Request
from spio.llm.providers.anthropic_api import AnthropicProvider
from spio.llm.providers.manual import ManualProvider
from spio.llm.providers.openai_api import OpenAIProvider
from spio.llm.providers.replay import ReplayProvider
from spio.runtime.errors import InputError


class _Unsent:
    model: str | None = None
    billed = False

    def send(self, request: Request) -> Reply:
        raise InputError(
            "llm.dry_run=true sends nothing, and only `spio fit` can show its prompts."
        )


def make_provider(settings: LLMSettings, folder: Path) -> Provider:
    if settings.dry_run:
        return _Unsent()
    if settings.provider in ("anthropic", "bedrock", "vertex"):
        return AnthropicProvider(settings)
    if settings.provider in ("openai", "azure"):
        return OpenAIProvider(settings)
    if settings.provider == "manual":
        return ManualProvider(Path(settings.folder or folder / "llm").expanduser())
    if settings.run is None:
        raise InputError("llm=replay needs a recording. Add llm.run=DIR, a run that used an LLM.")
    return ReplayProvider(Path(settings.run).expanduser())


def check_settings(settings: LLMSettings, tokens: int, usd: float | None) -> None:
    build(Settings, {"llm": asdict(settings), "budget": {"tokens": tokens, "usd": usd}})
    one_of("llm", settings.provider, PROVIDERS if settings.dry_run else PROVIDERS[1:])
    one_of("llm.share", settings.share, SHARES)
    prices = settings.input_price, settings.output_price
    if usd is not None and settings.provider in HOSTED and None in prices:
        raise InputError(
            "budget.usd cannot be kept without prices. Set llm.input_price and llm.output_price, "
            "in US dollars for a million tokens, or use budget.tokens."
        )
    if settings.provider in ("bedrock", "azure") and not settings.model:
        what = "the model's id in Bedrock" if settings.provider == "bedrock" else "a deployment"
        raise InputError(f"llm={settings.provider} has no default model. Set llm.model to {what}.")
    if settings.base_url is not None:
        _check_address(settings.base_url)


def _check_address(base_url: str) -> None:
    try:
        address = urlsplit(base_url)
        usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("llm.base_url must be an address such as http://127.0.0.1:8080/v1.")
    if address.username or address.password:
        raise InputError(
            "llm.base_url holds a login, which would be saved with the run. "
            "Put the key in the SDK's environment variable instead."
        )
