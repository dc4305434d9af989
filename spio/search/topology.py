"""Which module may act after which: the constrained topology of arXiv 2601.10820."""

import random
from collections.abc import Callable, Iterator, Sequence

from spio.core.plan import Module

_EXTRA_STEPS = 3  # that going back may add to a round

Turn = Module | None  # None ends the round
Chooser = Callable[[Sequence[Module], Sequence[Turn]], Turn]


def order(planner: str, seed: int, modules: Sequence[Module], round: int) -> Iterator[Module]:
    """A round's modules, for the planners that need no LLM."""
    if planner != "random":
        return iter(modules)
    chance = random.Random(f"{seed}-{round}")
    return walk(modules, lambda _, allowed: chance.choice(allowed))


def walk(modules: Sequence[Module], choose: Chooser) -> Iterator[Module]:
    """Lazily, so that `choose(taken, allowed)` can look at what the last step did."""
    taken: list[Module] = []
    while True:
        allowed = edges(modules, taken)
        step = choose(taken, allowed) if len(allowed) > 1 else allowed[0]
        if step is None:
            return
        taken.append(step)
        yield step


def edges(modules: Sequence[Module], taken: Sequence[Module]) -> list[Turn]:
    """The step forward, then any step back from which the round can still reach its end.

    >>> edges(["preprocessing", "tuning"], ["preprocessing", "tuning"])
    [None, 'tuning', 'preprocessing']
    """
    here = modules.index(taken[-1]) if taken else -1
    forward = modules[here + 1] if here + 1 < len(modules) else None
    back = [modules[at] for at in range(here, -1, -1) if len(taken) - at <= _EXTRA_STEPS]
    return [forward, *back]
