"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..phrases import quoted
from .options import Spelling

_OTHER = {".": ",", ",": "."}
MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|INR|kr\.?|zł|Kč)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])? ?(?:{MONEY} ?)?(?P<late>[+-])?"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<power>[eE][+-]?\d{{1,3}})?"
    rf" ?(?:(?P<percent>%)|{MONEY})?(?(open)\)|(?P<after>-)?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{3}}\1)*\d{{3}}|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?"
    )
    for mark, other in _OTHER.items()
}
_ENOUGH_VOTES = 200
_LONGEST = 60


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # NaN where a text is no number
    mark: str | None  # the decimal mark, if anything showed it
    doubt: str | None = None  # set if the values rest on a guess


def to_number(text: str, mark: str = ".") -> float:
    """`mark` is the decimal mark wherever either would do.

    >>> to_number("1.234,5"), to_number("($1,200)"), to_number("12%"), to_number("1.234", ",")
    (1234.5, -1200.0, 0.12, 1234.0)
    """
    value = _under(text, mark)
    return _under(text, _OTHER[mark]) if math.isnan(value) else value


def is_number(text: str) -> bool:
    return not math.isnan(to_number(text))


def shown_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of the texts that can be read in one way only."""
    votes = {".": 0, ",": 0}
    for text in texts:
        if "." in text or "," in text:
            valid = [mark for mark in votes if not math.isnan(_under(text, mark))]
            if len(valid) == 1:
                votes[valid[0]] += 1
                if votes[valid[0]] == _ENOUGH_VOTES:
                    break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def read_numbers(texts: list[str], spelling: Spelling, learnt: str | None = None) -> Numbers:
    """The mark is the user's, or that of the column, the table or the training rows, in turn."""
    mark = spelling.options.mark or shown_mark(texts) or spelling.mark or learnt
    doubt = None
    if mark is None:
        mark, doubt = _guess(texts, spelling.separator)
    values = np.array([to_number(text, mark or ".") for text in texts], dtype=float)
    return Numbers(values, mark, doubt)


def _guess(texts: list[str], separator: str | None) -> tuple[str | None, str | None]:
    numbers = [text for text in texts if is_number(text)]
    marked = [text for text in numbers if to_number(text, ".") != to_number(text, ",")]
    if not marked:
        return None, None
    sign = "," if "," in marked[0] else "."
    # Where commas separate fields, points mark decimals.
    if separator in (None, ",") or (sign == "." and separator != ";"):
        return ".", None
    mark = sign if len(marked) == len(numbers) else _OTHER[sign]
    low, high = to_number(marked[0], sign), to_number(marked[0], _OTHER[sign])
    return mark, (
        f"{quoted(marked[0])} may be {low:g} or {high:.0f}, and no other cell shows which. "
        "Set data.decimal=point or data.decimal=comma."
    )


def _under(text: str, mark: str) -> float:
    if _OTHER[mark] not in text and "_" not in text:
        try:
            return float(text if mark == "." else text.replace(",", "."))
        except ValueError:
            pass
    parts = _DRESSED.fullmatch(text) if len(text) <= _LONGEST else None
    if parts is None or not _DIGITS[mark].fullmatch(parts["digits"]):
        return math.nan
    digits = re.sub(rf"[{_OTHER[mark]}' ]", "", parts["digits"]).replace(",", ".")
    if digits.count(".") > 1:
        return math.nan
    power = int((parts["power"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    negative = parts["open"] or "-" in (parts["sign"], parts["late"], parts["after"])
    return float(f"{'-' if negative else ''}{digits}e{power}")
