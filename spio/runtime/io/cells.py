"""Cells as text: padding, markers for a missing value, and spellings of one value."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# What programs write for a missing value, which needs no warning.
PLAIN_BLANKS = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT"})
_BLANKS = {text.lower() for text in PLAIN_BLANKS} | {
    *("?", "\\n", "n.a.", "(null)", "#n/a", "#na", "#nv", "#null!"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!"),
}
_WORDS = {"Na", "Nan", "Nat", "nat", "NAT"}  # sodium, and names
# Missing among numbers or dates, but a category like any other among words.
_PLACEHOLDERS = {
    *("none", "nil", "unknown", "missing", "undefined", "not available", "not applicable"),
    *("-", "--", "---", ".", "..", "...", "*", "??", "n.d.", "k.a.", "tbd", "0000-00-00"),
}
TRUTH_PAIRS = (
    *(("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("0", "1")),
    *(("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero"), ("falso", "vero")),
    *(("falso", "verdadeiro"), ("onwaar", "waar"), ("ложь", "истина")),
    *(("nein", "ja"), ("nee", "ja"), ("non", "oui"), ("no", "sí"), ("não", "sim")),
)
TRUTH = {word: float(value) for pair in TRUTH_PAIRS for value, word in enumerate(pair)}

_TYPOGRAPHY = {
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x201C, 0x201D], '"'),
    **dict.fromkeys([0x2010, 0x2011, 0x2013, 0x2014, 0x2212], "-"),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF], ""),
}
_ENDING = re.compile(r"(?<=\d)[.,]0+$|(?<=\w\w)\.$")


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.strip()


def is_blank(text: str) -> bool:
    return len(text) < 8 and text.lower() in _BLANKS and text not in _WORDS


def is_placeholder(text: str) -> bool:
    return is_blank(text) or text.lower() in _PLACEHOLDERS


def value_key(text: str) -> str:
    """Equal for spellings of one category.

    >>> value_key("New  York."), value_key("3.0")
    ('new york', '3')
    """
    return _ENDING.sub("", " ".join(tidy(text).casefold().split()))


@dataclass(frozen=True)
class DistinctCells:
    """A column as its distinct texts, so that each is looked at once."""

    texts: list[str]
    codes: np.ndarray  # each row's place in `texts`, or -1 if it is empty
    counts: np.ndarray

    def spread(self, values: Sequence[object] | np.ndarray, blank: object) -> np.ndarray:
        """A value for each row, from one for each text."""
        dtype = values.dtype if isinstance(values, np.ndarray) else object
        table = np.empty(len(values) + 1, dtype=dtype)
        table[:-1], table[-1] = values, blank
        return table[self.codes]

    def tally(self, places: Iterable[Any]) -> dict[str, int]:
        """These texts with their counts, the commonest first."""
        ordered = sorted(places, key=lambda place: -self.counts[place])
        return {self.texts[place]: int(self.counts[place]) for place in ordered}


def cells_of(column: pd.Series, clean: Callable[[str], str] = tidy) -> DistinctCells:
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists or mappings
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    written = values.tolist()
    texts = [clean(value if type(value) is str else as_text(value)) for value in written]
    if texts != written or "" in texts:
        places, merged = pd.factorize(np.array([text or None for text in texts], dtype=object))
        codes, texts = np.append(places, -1)[codes], merged.tolist()
    return DistinctCells(texts, codes, np.bincount(codes + 1, minlength=len(texts) + 1)[1:])


def as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def match_levels(texts: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Each text's place among the levels, or -1: as written, or else in another spelling."""
    exact = {level: place for place, level in enumerate(levels)}
    places = np.array([exact.get(text, -1) for text in texts], dtype=np.intp)
    keys: list[Callable[[str], object]] = [value_key, _number_key]
    if len(levels) == 2:
        keys.append(lambda text: TRUTH.get(value_key(text)))
    for key in keys:
        if not len(lost := np.flatnonzero(places < 0)):
            break
        alike: dict[object, int] = {}
        for place, level in enumerate(levels):
            spelled = key(level)
            alike[spelled] = -1 if spelled in alike else place
        alike.pop(None, None)
        places[lost] = [alike.get(key(texts[place]), -1) for place in lost.tolist()]
    return places


def padded_twins(texts: Collection[str]) -> list[tuple[str, str]]:
    """Pairs that are one number, but may be two versions or codes.

    >>> padded_twins(["3.1", "3.10", "7", "07", "7.0"])
    [('3.1', '3.10'), ('7', '07')]
    """
    ends = [text for text in texts if text[-1:] == "0" and "." in text]
    pairs = [(text.rstrip("0"), text) for text in ends]
    pairs += [(text.lstrip("0"), text) for text in texts if text[:1] == "0" and text.isdigit()]
    return [(short, padded) for short, padded in pairs if short in texts]


def _number_key(text: str) -> str | None:
    """A spreadsheet saves `007` as `7`, and `1.50` as `1.5` or `1,5`."""
    if number := re.fullmatch(r"0*(\d+)(?:[.,](\d*?)0*)?", text):
        return f"{number[1]}.{number[2] or ''}"
    return None
