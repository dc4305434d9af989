"""`llm.dry_run=true`: the first prompts, and what a run would cost."""

from collections.abc import Mapping

from spio.core.settings import Settings
from spio.llm.messages import Usage, tokens_in
from spio.llm.usage import Prices
from spio.llm_agent.prompter import Prompt
from spio.runtime.errors import InputError

_EVIDENCE_TOKENS = 1500  # that a prompt gains once more than the baseline has been measured
_REPLY_TOKENS = 6000  # a guess: replies have about 3,000, and a model may think as much again


class DryRun(InputError):
    """There is no model. The message is what the user asked to see."""


def dry_run(prompts: Mapping[str, Prompt], calls: int, settings: Settings) -> DryRun:
    """`prompts` are by title. A run usually makes so many `calls`."""
    texts = {title: f"{prompt.system}\n\n{prompt.text}" for title, prompt in prompts.items()}
    sizes = {title: tokens_in(text) for title, text in texts.items()}
    parts = [f"===== {title} (about {sizes[title]:,} tokens)\n\n{texts[title]}" for title in texts]
    asked = sum(sizes.values()) // max(1, len(sizes)) + _EVIDENCE_TOKENS
    usual = Usage(calls * asked, calls * min(_REPLY_TOKENS, settings.llm.max_tokens))
    cap, cost = settings.budget.tokens, "Set llm.input_price and llm.output_price for its cost."
    if prices := Prices.of(settings.llm):
        most = max(prices.cost(Usage(0, cap)), prices.cost(Usage(cap, stored_tokens=cap)))
        most = most if settings.budget.usd is None else min(most, settings.budget.usd)
        cost = f"It would cost about ${min(most, prices.cost(usual)):.2f}, and at most ${most:.2f}."
    closing = (
        "===== Nothing was sent, and no model was saved\n\n"
        "In a real run these prompts also tell what the built-in plans have gained by then.\n"
        f"Estimate: {calls} calls, {usual.input_tokens:,} tokens in and {usual.output_tokens:,} "
        f"out, and more for any repair. budget.tokens caps them at {cap:,}.\n{cost}"
    )
    return DryRun("\n\n".join([*parts, closing]))
