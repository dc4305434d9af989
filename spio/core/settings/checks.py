"""The `checks.*` keys: the validators' gate, and an organisation's own rules."""

from dataclasses import dataclass


@dataclass
class CheckSettings:
    gate: bool = True
