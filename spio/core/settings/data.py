"""The `data.*` keys."""

from dataclasses import dataclass, field


@dataclass
class DataSettings:
    path: str | None = None
    target: str | None = None
    test: str | None = None
    task: str | None = None
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    holdout: float = 0.0
    description: str = ""
