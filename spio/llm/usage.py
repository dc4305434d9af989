"""What the calls have used, and the caps on it."""

import math
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from spio.core.settings.llm import LLMSettings
from spio.llm.messages import Exhausted, TooLong, Usage

_FRAMING_TOKENS = 64  # what a chat template adds
_SHORTEST_REPLY = 256  # less is not worth paying the prompt for
_CACHED, _STORED = 0.1, 1.25  # of the input's price, by Anthropic's list


@dataclass(frozen=True)
class Prices:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float

    @classmethod
    def of(cls, settings: LLMSettings) -> "Prices | None":
        plain, cached = settings.input_price, settings.cached_price
        if plain is None or settings.output_price is None:
            return None
        return cls(plain, settings.output_price, _CACHED * plain if cached is None else cached)

    def cost(self, used: Usage) -> float:
        read = used.input_tokens - used.cached_tokens + (_STORED - 1) * used.stored_tokens
        cached, written = used.cached_tokens * self.cached, used.output_tokens * self.output
        return (read * self.input + cached + written) / 1e6


def totals(events: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The `llm` entry of summary.json. `usd` is None unless every call's price is known."""
    kinds: dict[str, list[Mapping[str, Any]]] = {}
    for event in events:
        kinds.setdefault(event["event"], []).append(event)
    lost = [fault for fault in kinds.get("llm_fault", ()) if fault["input_tokens"]]
    paid = [*kinds.get("llm", ()), *lost]
    costs = [call.get("usd") for call in paid]
    confined = [event["description"] for event in kinds.get("confinement", ())]
    waited = round(sum(wait["seconds"] for wait in kinds.get("llm_wait", ())), 1)
    cached = sum(call.get("cached_tokens", 0) for call in paid)
    more = {"lost_calls": len(lost), "cached_tokens": cached, "waited_seconds": waited}
    return {
        "calls": len(paid) - len(lost),
        "input_tokens": sum(call["input_tokens"] for call in paid),
        "output_tokens": sum(call["output_tokens"] for call in paid),
        "usd": round(sum(c or 0.0 for c in costs), 6) if paid and None not in costs else None,
        **(more if confined or lost or cached else {}),
        **(kinds["llm_gain"][-1]["scores"] if "llm_gain" in kinds else {}),
        # Of a resumed run's attempts, the least confined.
        **({"confinement": min(confined, key=len)} if confined else {}),
    }


class Ledger:
    """Keeps the caps hard: a call starts only if its worst case fits. Safe between threads."""

    def __init__(self, tokens: int, usd: float | None, prices: Prices | None) -> None:
        self._tokens, self._usd, self._prices = tokens, usd, prices
        self._spent: list[Usage] = []
        self._held: list[Usage] = []  # for the calls under way
        self._changed = threading.Condition()

    def cost(self, used: Usage) -> float | None:
        return self._prices.cost(used) if self._prices else None

    def charge(self, used: Usage) -> None:
        with self._changed:
            self._spent.append(used)

    def hold(self, text: str, max_tokens: int) -> Usage:
        """Set aside the most that a call can use, with a shorter reply if need be."""
        asked = len(text.encode()) + _FRAMING_TOKENS  # no token is shorter than a byte
        with self._changed:
            # Calls under way mostly use far less than they hold.
            self._changed.wait_for(lambda: not self._held or self._room(asked)[0] >= max_tokens)
            room, cap = self._room(asked)
            shortest = min(max_tokens, _SHORTEST_REPLY)
            if room < shortest:
                error = Exhausted if self._room(_FRAMING_TOKENS)[0] < shortest else TooLong
                raise error(f"the next call could have passed the cap of {cap}")
            self._held.append(Usage(asked, min(room, max_tokens), stored_tokens=asked))
            return self._held[-1]

    def settle(self, hold: Usage, used: Usage) -> None:
        with self._changed:
            self._held.remove(hold)
            self.charge(used)
            self._changed.notify_all()

    def _room(self, asked: int) -> tuple[int, str]:
        """Tokens left for a reply after `asked` more of input, and the cap that limits them."""
        uses = [*self._spent, *self._held, Usage(asked, stored_tokens=asked)]
        tokens = sum(used.input_tokens + used.output_tokens for used in uses)
        rooms = [(self._tokens - tokens, f"budget.tokens={self._tokens}")]
        if self._usd is not None and self._prices:
            left, cap = self._usd - sum(map(self._prices.cost, uses)), f"budget.usd={self._usd:g}"
            if left < 0:
                rooms.append((-1, cap))
            elif self._prices.output:
                rooms.append((math.floor(1e6 * left / self._prices.output), cap))
        return min(rooms)
