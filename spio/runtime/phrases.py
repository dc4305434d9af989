"""Pieces of messages."""

import difflib
from collections.abc import Callable, Iterable

_LONGEST = 60


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(text: str) -> str:
    """On one line, and with no control character that a terminal would act on."""
    return repr(text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "...")


def listed(texts: Iterable[str], most: int = 5) -> str:
    """
    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    texts = list(texts)
    shown = ", ".join(map(quoted, texts[:most]))
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def did_you_mean(
    word: str, known: Iterable[str], key: Callable[[str], str] = str.lower, cutoff: float = 0.6
) -> str:
    """A sentence to append to an error, or nothing if no known word is close once `key` is applied.

    >>> did_you_mean("perdict", ["fit", "predict"])
    " Did you mean 'predict'?"
    """
    spellings = {key(name): name for name in known}
    close = difflib.get_close_matches(key(word), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {quoted(spellings[close[0]])}?" if close else ""
