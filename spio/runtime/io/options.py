"""What the reader is told, what it finds out about a file's spelling, and its limits."""

import codecs
from dataclasses import dataclass, field

from ..errors import InputError
from ..memory import total_memory

MAX_COLUMNS = 100_000
MAX_CELL = 1_000_000  # characters

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_DAY_FIRST = {"day_first": True, "month_first": False}


@dataclass(frozen=True)
class ReadOptions:
    """The `data.*` keys of the same names. What is None is detected."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        delimiter = self.delimiter
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise InputError(
                "data.separator takes comma, semicolon, tab, pipe, space or one ASCII character, "
                f"not {self.separator!r}."
            )
        if self.decimal not in (None, *_DECIMALS):
            raise InputError(f"data.decimal takes point or comma, not {self.decimal!r}.")
        if self.dates not in (None, *_DAY_FIRST):
            raise InputError(f"data.dates takes day_first or month_first, not {self.dates!r}.")
        if self.header is not None and self.header < 0:
            raise InputError("data.header is the line of the column names, or 0 if there is none.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise InputError(
                f"data.encoding={self.encoding} is not known. Try utf-8, cp1252 or shift_jis."
            ) from None

    @property
    def delimiter(self) -> str | None:
        return None if self.separator is None else _SEPARATORS.get(self.separator, self.separator)

    @property
    def mark(self) -> str | None:
        return _DECIMALS.get(self.decimal or "")

    @property
    def day_first(self) -> bool | None:
        return _DAY_FIRST.get(self.dates or "")


@dataclass(frozen=True)
class Spelling:
    """What settles `1.234` and `01/02/2024` in a table."""

    options: ReadOptions = ReadOptions()
    separator: str | None = None  # None unless the table was delimited text
    mark: str | None = None  # the decimal mark that its other cells show
    day_first: bool | None = None  # likewise


@dataclass(frozen=True)
class Hints:
    """What the caller knows about the table already."""

    names: tuple[str, ...] = ()  # columns that the header should have
    text: tuple[str, ...] = ()  # columns whose cells must stay as written
    encoding: str | None = None  # to try first, if the file is not Unicode
    memory: float = field(default_factory=total_memory)  # bytes
