"""The `data.*` keys."""

from dataclasses import dataclass, field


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
class DataSettings(ReadSettings):
    target: str | None = None
    test: str | None = None
    task: str | None = None
    positive: str | None = None  # of two classes
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    holdout: float = 0.0
    description: str = ""
