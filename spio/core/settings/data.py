"""The `data.*` keys."""

from dataclasses import dataclass, field

from spio.runtime.io.options import ReadOptions


@dataclass
class ReadSettings:
    """A file, and whatever about its form should not be detected."""

    path: str | None = None
    separator: str | None = None
    decimal: str | None = None  # "point" or "comma"
    dates: str | None = None  # "day_first" or "month_first"
    encoding: str | None = None
    header: int | None = None  # the line of the column names, from 1; 0 if there is none
    sheet: str | None = None


@dataclass
class TableSettings(ReadSettings):
    """A related table."""

    key: list[str] = field(default_factory=list)
    to: list[str] = field(default_factory=list)  # the parent's columns; by default, as `key`
    time: str | None = None  # when each row became known
    parent: str | None = None  # another related table; by default, the main one
    drop: list[str] = field(default_factory=list)


@dataclass
class RowsSettings(ReadSettings):
    """Rows for a fitted model, and the related tables as they are now."""

    tables: dict[str, TableSettings] = field(default_factory=dict)


@dataclass
class DataSettings(ReadSettings):
    target: str | None = None
    targets: list[str] = field(default_factory=list)  # in place of `target`
    test: str | None = None
    task: str | None = None
    positive: str | None = None  # of two classes
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    monotone: dict[str, str] = field(default_factory=dict)  # "increasing" or "decreasing"
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    holdout: float = 0.0
    description: str = ""
    gap: str | None = None  # by which training rows end before validation rows begin
    tables: dict[str, TableSettings] = field(default_factory=dict)


def read_options(data: ReadSettings) -> ReadOptions:
    return ReadOptions(
        data.separator, data.decimal, data.encoding, data.header, data.sheet, data.dates
    )
