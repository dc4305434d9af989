"""The `checks.*` keys: the validators' gate, and an organisation's own rules."""

from dataclasses import dataclass, field


@dataclass
class CheckSettings:
    gate: bool = True  # the behavioural probes in `fit`; the rules below apply either way
    forbidden_columns: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)  # those allowed; empty allows any
    latency_ms: float | None = None  # to predict a single row
    validators: list[str] = field(default_factory=list)  # each package.module:function
