"""Dates as people write them, read into UTC."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..phrases import quoted
from .options import Spelling

NO_DATE = np.datetime64("NaT", "us")
_EARLIEST, _LATEST = np.datetime64("1001-01-01", "us"), np.datetime64("2900-01-01", "us")

_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio januari jänner",
    "february februar février febrero fevereiro febbraio februari fevrier",
    "march märz mars marzo março maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus aout",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre decembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[+-]\d\d:\d\d)?)?")
_CLOCK = re.compile(
    r"(?:(?<=\d)t|,? +(?:at )?)"
    r"(?:(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?|(?<=t)(\d\d)(\d\d)(\d\d))"
    r" ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?(?: [a-z]{2,4})?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})(?:([-/.]) ?(\d\d?)\2 ?(\d\d?)\.?|[-/](\d\d))")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일])?")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /](\d{4})")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d)/((?:19|20)\d\d)")
_DAY, _NAME, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<m>[^\W\d_]{3,10})", r"(?P<y>\d{4})"
_GAP = r"(?: de | of |[-/., ]{1,2})"
_NAMED = [
    re.compile(pattern)
    for pattern in (
        rf"{_DAY}{_GAP}?{_NAME}{_GAP}?(?P<y>\d{{4}}|\d\d)",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}(?P<y>\d{{4}}|\d\d)",
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
        rf"{_NAME}{_GAP}{_YEAR}(?P<d>)",
    )
]

Readings = tuple[str | None, str | None]  # in ISO 8601: with the day first, and the month first


@dataclass(frozen=True)
class Dates:
    values: np.ndarray  # NaT where a text is no date
    day_first: bool | None  # if anything showed the order
    doubt: str | None = None  # set if the values rest on a guess
    rezoned: bool = False  # whether some had a zone and training had none, or the reverse


def is_date(text: str) -> bool:
    return any(_readings(text))


def shown_order(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, by the texts that can be read in one way only."""
    return _order([_readings(text) for text in texts])


def shown_zone(cells: Iterable[str] | pd.Series) -> str | None:
    """The usual zone: "" if no cell has one, and None if only a few have."""
    if isinstance(cells, pd.Series):
        if (zone := cells.dt.tz) is None:
            return ""
        if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, pytz
            return str(name)
        cells = map(str, cells.dropna().iloc[:1000])
    zones = Counter(_offset(a or b) for a, b in map(_readings, cells) if a or b)
    return zones.most_common(1)[0][0] or None if any(zones) else ""


def read_moments(moments: pd.Series, zone: str | None) -> Dates:
    """A column of datetimes in UTC; or by its own clock, if training had no `zone`."""
    zoned = moments.dt.tz is not None
    if zone is None or zoned == bool(zone):
        return Dates(naive(moments), None)
    values = naive(moments.dt.tz_localize(None)) if zoned else _from_zone(naive(moments), zone)
    return Dates(values, None, rezoned=bool(moments.notna().any()))


def read_dates(
    texts: list[str], spelling: Spelling, learnt: bool | None = None, zone: str | None = None
) -> Dates:
    """The order is the user's, or that of the column, the table or the training rows, in turn."""
    readings = [_readings(text) for text in texts]
    known = (spelling.options.day_first, _order(readings), spelling.day_first, learnt)
    day_first, doubt = next((order for order in known if order is not None), None), None
    unclear = next((t for t, (a, b) in zip(texts, readings, strict=True) if a and b and a != b), "")
    mixed = any(a and not b for a, b in readings) and any(b and not a for a, b in readings)
    if unclear and day_first is None and re.match(r"\d+\.", unclear):
        day_first = True  # no country writes the month first with points
    elif unclear and (day_first is None or (mixed and known[0] is None)):
        reason = "the column has dates in both orders" if mixed else "no other cell shows which"
        doubt = (
            f"{quoted(unclear)} may have the day or the month first, and {reason}. "
            "Set data.dates=day_first or data.dates=month_first."
        )
        if day_first is None:
            day_first = spelling.separator == ";" or spelling.mark == ","
    chosen = [(a or b) if day_first else (b or a) for a, b in readings]
    zoned = np.array([bool(_offset(iso)) for iso in chosen], dtype=bool)
    if zone == "" and zoned.any():
        chosen = [iso and iso.removesuffix(_offset(iso)).removesuffix("Z") for iso in chosen]
    values, isos = np.full(len(chosen), NO_DATE), np.array(chosen, dtype=object)
    for part in (zoned, ~zoned):  # together, pandas 2.2 gives a time the offset of the one before
        if part.any():
            series = pd.Series(isos[part], dtype=object)
            values[part] = naive(
                pd.to_datetime(series, format="ISO8601", utc=True, errors="coerce")
            )
    if zone:
        values[~zoned] = _from_zone(values[~zoned], zone)
    rezoned = zone is not None and not np.isnat(values[zoned != bool(zone)]).all()
    return Dates(values, day_first, doubt, rezoned)


def _offset(iso: str | None) -> str:
    if not iso or len(iso) < 17:
        return ""
    return iso[-6:] if iso[-3] == ":" and iso[-6] in "+-" else "+00:00" if iso[-1] == "Z" else ""


def _from_zone(clocks: np.ndarray, zone: str) -> np.ndarray:
    """Of an hour that the clocks repeat, the first is taken."""
    usable = plausible(clocks)
    local = pd.Series(usable).dt.tz_localize(zone, np.ones(len(clocks), bool), "shift_forward")
    return np.where(np.isnat(usable), clocks, naive(local))


def naive(moments: pd.Series) -> np.ndarray:
    if moments.dt.tz is not None:
        moments = moments.dt.tz_convert(None)
    return moments.to_numpy().astype("datetime64[us]")


def plausible(moments: np.ndarray) -> np.ndarray:
    """Blanks the years 1 and 9999, which databases use for "never"."""
    return np.where((moments >= _EARLIEST) & (moments < _LATEST), moments, NO_DATE)


def from_numbers(values: np.ndarray) -> np.ndarray:
    """By their size: a spreadsheet's serial days, 20240131, or Unix seconds or milliseconds."""
    seconds = np.select(
        [
            (values >= 3000) & (values < 80_000),  # smaller ones may be years
            (values >= 1e8) & (values < 1e10),
            (values >= 1e11) & (values < 1e13),
        ],
        [np.round((values - 25_569) * 86_400), values, values / 1000],
        np.nan,
    )
    moments = np.full(len(values), NO_DATE)
    known = ~np.isnan(seconds)
    moments[known] = np.round(seconds[known] * 1e6).astype(np.int64).view("datetime64[us]")
    compact = (values > 1.9e7) & (values < 2.1e7)
    if compact.any():
        days = pd.Series(values[compact].astype(np.int64)).astype(str)
        moments[compact] = naive(pd.to_datetime(days, format="%Y%m%d", errors="coerce"))
    return moments


def _order(readings: list[Readings]) -> bool | None:
    balance = sum(bool(day_first) - bool(month_first) for day_first, month_first in readings)
    return balance > 0 if balance else None


def _readings(text: str) -> Readings:
    if _ISO.fullmatch(text):
        return text, text
    if not 6 <= len(text) <= 60:
        return None, None
    text, clock = text.lower(), ""
    if found := _CLOCK.search(text):
        text, clock = text[: found.start()], _clock(found)
    day_first, month_first = _day(text)
    return day_first and day_first + clock, month_first and month_first + clock


def _clock(found: re.Match[str]) -> str:
    hour, minute, second = found.group(1, 2, 3) if found[1] else found.group(5, 6, 7)
    hours = int(hour) % 12 + (12 if found[8] == "p" else 0) if found[8] else int(hour)
    zone = f"{found[10]}:{found[11] or '00'}" if found[10] else "Z" if found[9] else ""
    return f"T{hours:02}:{minute}:{second or '00'}.{(found[4] or '0')[:6]}{zone}"


@lru_cache(maxsize=50_000)
def _day(text: str) -> Readings:
    text = _WEEKDAY.sub("", text)
    if found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = found.groups()
        if mark == "." and len(text) < 8:  # 1.2.10 is a version
            return None, None
        return _iso(year, second, first), _iso(year, first, second)
    day = None
    if found := _YEAR_FIRST.fullmatch(text):
        day = _iso(found[1], found[3] or found[5], found[4])
    elif found := _COMPACT.fullmatch(text) or _EAST_ASIAN.fullmatch(text):
        day = _iso(found[1], found[2], found[3])
    elif found := _QUARTER.fullmatch(text):
        day = _iso(found[1] or found[4], 3 * int(found[2] or found[3]) - 2, None)
    elif found := _MONTH_YEAR.fullmatch(text):
        day = _iso(found[2], found[1], None)
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _NAMED)), None):
        day = _iso(found["y"], _MONTHS.get(found["m"], 0), found["d"])
    return day, day


def _iso(year: str, month: str | int, day: str | None) -> str | None:
    if len(year) == 2:
        year = ("20" if int(year) < 50 else "19") + year
    valid = 1 <= int(month) <= 12 and 1 <= int(day or 1) <= 31
    return f"{year}-{int(month):02}-{int(day or 1):02}" if valid else None
