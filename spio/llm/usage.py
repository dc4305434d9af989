"""What the calls have used, and the caps on it."""

import math
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from spio.llm.messages import Exhausted, TooLong

Tokens = tuple[int, int]  # of input and of output
Prices = tuple[float, float]  # US dollars for a million of each

_FRAMING_TOKENS = 64  # what a chat template adds
_SHORTEST_REPLY = 256  # less is not worth paying the prompt for


def totals(events: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The `llm` entry of summary.json. `usd` is None unless every call's price is known."""
    events = list(events)
    calls = [event for event in events if event["event"] == "llm"]
    confined = [event["description"] for event in events if event["event"] == "confinement"]
    costs = [call.get("usd") for call in calls]
    return {
        "calls": len(calls),
        "input_tokens": sum(call["input_tokens"] for call in calls),
        "output_tokens": sum(call["output_tokens"] for call in calls),
        "usd": round(sum(c or 0.0 for c in costs), 6) if calls and None not in costs else None,
        # Of a resumed run's attempts, the least confined.
        **({"confinement": min(confined, key=len)} if confined else {}),
    }


class Ledger:
    """Keeps the caps hard: a call starts only if its worst case fits. Safe between threads."""

    def __init__(self, tokens: int, usd: float | None, prices: Prices | None) -> None:
        self._tokens, self._usd, self._prices = tokens, usd, prices
        self._input = self._output = 0  # spent or held
        self._under_way = 0
        self._changed = threading.Condition()

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._prices is None:
            return None
        return (input_tokens * self._prices[0] + output_tokens * self._prices[1]) / 1e6

    def charge(self, input_tokens: int, output_tokens: int) -> None:
        with self._changed:
            self._input += input_tokens
            self._output += output_tokens

    def hold(self, text: str, max_tokens: int) -> Tokens:
        """Set aside the most that a call can use, with a shorter reply if need be."""
        asked = len(text.encode()) + _FRAMING_TOKENS  # no token is shorter than a byte
        with self._changed:
            # Calls under way mostly use far less than they hold.
            self._changed.wait_for(
                lambda: not self._under_way or self._room(asked)[0] >= max_tokens
            )
            room, cap = self._room(asked)
            shortest = min(max_tokens, _SHORTEST_REPLY)
            if room < shortest:
                error = Exhausted if self._room(_FRAMING_TOKENS)[0] < shortest else TooLong
                raise error(f"the next call could have passed the cap of {cap}")
            hold = asked, min(room, max_tokens)
            self._under_way += 1
            self.charge(*hold)
            return hold

    def settle(self, hold: Tokens, used: Tokens) -> None:
        with self._changed:
            self._under_way -= 1
            self.charge(used[0] - hold[0], used[1] - hold[1])
            self._changed.notify_all()

    def _room(self, asked: int) -> tuple[int, str]:
        """Tokens left for a reply after `asked` more of input, and the cap that limits them."""
        rooms = [
            (self._tokens - self._input - self._output - asked, f"budget.tokens={self._tokens}")
        ]
        spent = self.cost(self._input + asked, self._output)
        if self._usd is not None and spent is not None:
            left, cap = self._usd - spent, f"budget.usd={self._usd:g}"
            if left < 0:
                rooms.append((-1, cap))
            elif each := self.cost(0, 1):
                rooms.append((math.floor(left / each), cap))
        return min(rooms)
