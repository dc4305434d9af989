"""The target as numbers."""

from typing import Any

import numpy as np


def target_columns(y: Any, n_classes: int) -> np.ndarray:
    """A quantity in standard units, or a 0/1 column for each class (one, if there are two)."""
    y = np.asarray(y)
    if not n_classes:
        return ((y - y.mean()) / (y.std() or 1.0))[:, None]
    return np.eye(n_classes)[y][:, 1 if n_classes == 2 else 0 :]
