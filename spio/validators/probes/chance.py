"""Controls the randomness that a pipeline gets without asking for it."""

import random
from collections.abc import Callable

import numpy as np


def seed_globals(seed: int) -> None:
    """Forks of one server share these generators' state, which would hide an unseeded fit."""
    random.seed(seed)
    np.random.seed(seed)


def salted_hash(salt: int) -> Callable[[object], int]:
    """`hash` as another interpreter computes it, for code in a fork, which shares the real salt."""

    def salted(value: object) -> int:
        parts = value if isinstance(value, tuple) else (value,)
        if salt and any(isinstance(part, str | bytes) for part in parts):
            return hash((salt, value))
        return hash(value)

    return salted
