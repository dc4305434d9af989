"""ARFF as Weka reads it. liac-arff refuses comments after values, tabs, and date attributes."""

import re

import pandas as pd

from ..errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WORD = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,%{{}}]+")
_FIELD = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\n"}
_JAVA_DATES = {  # SimpleDateFormat's fields, as strptime's; the longest of each letter first
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM?": "%m", "dd?": "%d"},
    **{"EEEE": "%A", "E+": "%a", "HH?": "%H", "hh?": "%I", "mm?": "%M", "ss?": "%S"},
    **{"S+": "%f", "a": "%p", "[ZX]+": "%z", "z+": "%Z"},
}


def is_arff(data: bytes) -> bool:
    return bool(re.match(rb"(?:\s|%[^\n]*\n)*+@relation\s", data, re.IGNORECASE))


def read_arff(data: bytes, name: str, notes: list[str]) -> pd.DataFrame:
    """Dense or sparse. Nominal attributes become categories, and numbers stay text, as in CSV."""
    names, types, rows = [], [], []
    omitted: list[str] = []  # what a sparse row means by leaving an attribute out
    weighted = False
    for number, line in enumerate(data.decode().split("\n"), 1):
        words = [word for word in _WORD.findall(line) if word[0] != "%"]
        if len(words) > 2 and words[0].lower() == "@attribute":
            names.append(_unquoted(words[1]) or "")
            types.append([words[2].lower(), *words[3:]])
            omitted.append(words[3] if words[2] == "{" and words[3:] else "0")
        elif words and words[0][0] != "@":
            if len(words) > 3 and words[-3::2] == ["{", "}"]:
                words, weighted = words[:-3], True
            if words[0] == "{" and all(place.isdecimal() for place in words[1:-1:2]):
                given = dict(zip(map(int, words[1:-1:2]), words[2::2], strict=False))
                words = list((dict(enumerate(omitted)) | given).values())
            elif len(words) != len(names) and "," in line:  # unquoted spaces, or empty values
                words = _FIELD.findall(line.strip())
            if len(words) != len(names):
                raise InputError(
                    f"Line {number:,} of {name} has {len(words)} values for {len(names)} "
                    "attributes."
                )
            rows.append(list(map(_unquoted, words)))
    if weighted:
        notes.append(
            f"Ignored the row weights in {name}. To use them, give a column as data.weight."
        )
    frame = pd.DataFrame(rows, columns=range(len(names)), dtype=object)
    for place, (kind, *details) in enumerate(types):
        if kind == "{":
            frame[place] = frame[place].astype("category")
        elif kind == "date" and details:
            frame[place] = _dates(frame[place], _unquoted(details[0]) or "", name)
    return frame.set_axis(names, axis=1)


def _unquoted(word: str) -> str | None:
    word = word.strip()
    if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), word[1:-1])
    return None if word == "?" else word


def _dates(cells: pd.Series, pattern: str, name: str) -> pd.Series:
    fields = "|".join(f"({field})" for field in _JAVA_DATES) + "|'([^']*)'"
    codes = dict(enumerate(_JAVA_DATES.values(), 1))
    form = re.sub(fields, lambda found: codes.get(found.lastindex or 0, found[0][1:-1]), pattern)
    try:
        return pd.to_datetime(cells, format=form, utc=True).dt.tz_localize(None)
    except (ValueError, re.error) as error:
        reason = str(error).partition(". You might")[0]
        raise InputError(f"{name} declares dates as {pattern!r}, but: {reason}.") from None
