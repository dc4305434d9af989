"""Times of day, and the names of months and weekdays, as numbers."""

import math
import re

CLOCK = re.compile(
    r"(\d{1,3})(?::(\d\d)(?::(\d\d(?:\.\d+)?))?|(?= ?[ap]m\b))\s*(?:([ap])\.?m\b)?(?![\d:])", re.I
)
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def hours_of(cell: str) -> list[float]:
    """
    >>> hours_of("07:30 10 Jun"), hours_of("12:15 AM"), hours_of("9pm")
    ([7.5], [0.25], [21.0])
    """
    if not (match := CLOCK.match(cell)):
        return [math.nan]
    hours, minutes, seconds = (float(part or 0) for part in match.groups()[:3])
    if match[4]:
        hours = hours % 12 + 12 * (match[4].lower() == "p")
    return [hours + minutes / 60 + seconds / 3600]


def place_among(names: str, cell: str) -> list[float]:
    """From 1, for an English name or its first three letters or more."""
    text = cell.lower().rstrip(".")
    places = (n for n, name in enumerate(names.split(), 1) if text[2:] and name.startswith(text))
    return [next(places, math.nan)]
