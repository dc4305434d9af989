"""What the harness keeps in memory of a worker's result."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Features:
    seconds: float
    predict_seconds: float
    outputs: dict[str, Any]

    @classmethod
    def of(cls, value: dict[str, Any]) -> Self:
        return cls(float(value["seconds"]), float(value["predict_seconds"]), value["outputs"])


@dataclass(frozen=True)
class Trained:
    predictions: np.ndarray  # for the fold's validation rows
    seconds: float
    learning_seconds: float  # the part of `seconds` that later folds are spared
    predict_seconds: float
    learnt: dict[str, Any]
    importance: dict[str, float]

    @classmethod
    def of(cls, value: dict[str, Any]) -> Self:
        seconds = float(value["seconds"])
        return cls(
            np.asarray(value["predictions"], dtype=float),
            seconds,
            min(seconds, float(value["learning_seconds"])),
            float(value["predict_seconds"]),
            dict(value["learnt"]),
            dict(value["importance"]),
        )
