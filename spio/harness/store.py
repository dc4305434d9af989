"""Finished fits: what is kept of them in memory, and on disk for a resumed run."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spio.workers import wire


@dataclass(frozen=True)
class Features:
    """Records are made from a worker's result by `msgspec.convert`, which checks the types."""

    seconds: float
    predict_seconds: float
    outputs: dict[str, Any]


@dataclass(frozen=True)
class Trained:
    predictions: np.ndarray  # for the fold's validation rows
    seconds: float
    learning_seconds: float  # the part of `seconds` that later folds are spared
    predict_seconds: float
    learnt: dict[str, Any]
    importance: dict[str, float]


class FitStore:
    def __init__(self, folder: Path, behind: "FitStore | None" = None) -> None:
        """What this store lacks is looked for in the one `behind` it."""
        self._folder, self._behind = folder, behind
        folder.mkdir(parents=True, exist_ok=True)

    def put(self, name: str, value: dict[str, Any]) -> None:
        partial = self._folder / f"{name}.partial"
        with partial.open("wb") as stream:
            wire.write(value, stream)
        os.replace(partial, self._folder / name)

    def get(self, name: str) -> dict[str, Any] | None:
        """None if it was never stored, or is damaged."""
        try:
            return dict(wire.read((self._folder / name).read_bytes()))
        except (FileNotFoundError, ValueError):
            return self._behind.get(name) if self._behind else None

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def fitted(self, name: str) -> bytes:
        value = self.get(name)
        if value is None:
            raise FileNotFoundError(f"{self._folder / name} was removed while the run needed it.")
        return bytes(value["fitted"])


@dataclass(frozen=True)
class SharedFeatures:
    """Of targets that have the same rows, columns and folds. Their executor holds the values."""

    name: str
    store: FitStore
    features: dict[tuple[str, int], Features] = field(default_factory=dict)
    checkpoints: dict[str, Features] = field(default_factory=dict)
