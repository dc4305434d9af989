"""Dates as numbers."""

import numpy as np
import pandas as pd


def moments(cells: pd.Series) -> np.ndarray:
    """Seconds, if it holds dates."""
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp("2000-01-01")).dt.total_seconds()
    return np.asarray(cells, dtype=float)
