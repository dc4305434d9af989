"""Finds values in an index."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd


def places_in(index: pd.Index, cells: Any) -> np.ndarray:
    """Each cell's place, or -1. For a few cells, `get_indexer` spends far longer preparing."""
    if len(cells) > 32 or index.dtype.kind == "M":
        return index.get_indexer(cells)
    places = np.full(len(cells), -1)
    for at, cell in enumerate(getattr(cells, "values", cells)):
        with suppress(KeyError):
            places[at] = index.get_loc(cell)
    return places
