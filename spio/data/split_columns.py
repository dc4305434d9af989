"""How the columns that govern splits and links in time are read."""

from spio.data.kinds import learn_column
from spio.runtime.columns import TEXT_KINDS, Column
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.phrases import quoted

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def time_column(raw: RawTable, name: str, key: str, kind: str | None = None) -> Column:
    converted, _ = learn_column(name, raw.frame[name], raw.spelling, kind)
    if converted.column.kind in TEXT_KINDS:
        converted, _ = learn_column(name, raw.frame[name], raw.spelling, "numeric")
        if 2 * sum(converted.unread.values()) > len(raw.frame):
            raise InputError(
                f"{key} needs dates or numbers, but {quoted(name)} holds "
                f"{quoted(next(iter(converted.unread)))}. Write dates as 2024-01-31."
            )
    return converted.require_certain().column


def gap_of(text: str | None, time: Column | None) -> float:
    """`data.gap`, in the unit of a table's `times`.

    >>> gap_of("1.5h", Column("day", "date")), gap_of("3", Column("week", "numeric"))
    (5400.0, 3.0)
    """
    if text is None:
        return 0.0
    if time is None:
        raise InputError("data.gap needs data.time.")
    number = text.strip().rstrip("".join(_SECONDS))
    unit, dated = text.strip()[len(number) :], time.kind == "date"
    if not number.strip().replace(".", "", 1).isdecimal() or unit not in (
        _SECONDS if dated else [""]
    ):
        form = "a length such as 28d (or s, min, h, w)" if dated else "a number, as data.time is"
        raise InputError(f"data.gap must be {form}, not {text!r}.")
    return float(number) * _SECONDS.get(unit, 1)
