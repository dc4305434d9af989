"""What MLflow loads from an export: its "loader module"."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .predictor import Asked, Predictors


@dataclass(frozen=True)
class Served:
    predictors: Predictors

    def predict(self, rows: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        asked = Asked(**{name: value for name, value in (params or {}).items() if value != -1})
        if isinstance(rows, Mapping):  # of arrays, which a single value is too
            rows = {
                n: cells.tolist() if hasattr(cells, "ndim") else cells for n, cells in rows.items()
            }
        frame, notes = self.predictors.predict(
            pd.DataFrame(rows) if isinstance(rows, list) else rows, asked
        )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return frame


def _load_pyfunc(path: str) -> Served:
    return Served(Predictors.load(Path(path)))
