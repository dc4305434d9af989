"""Pieces of messages."""

from collections.abc import Iterable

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
