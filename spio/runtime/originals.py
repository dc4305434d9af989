"""A column's cells as they were written, for plans that name it in `ORIGINAL_CELLS`.

They travel as extra columns after the features, and each plan is shown only those it asked for.
"""

from collections.abc import Mapping

import pandas as pd

from .io.cells import cells_of
from .plans import load_plan
from .text import TEXT

DECLARATION = "ORIGINAL_CELLS"
SUFFIX = " (original)"


def asked_by(code: str) -> list[str]:
    """Runs the plan. The search reads the declaration without that, in `Table.for_plans`."""
    names = getattr(load_plan(code), DECLARATION, [])
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"{DECLARATION} must be a list of column names.")
    return list(dict.fromkeys(names))


def with_originals(X: pd.DataFrame, raw: Mapping[str, pd.Series]) -> pd.DataFrame:
    extra = {}
    for name, series in raw.items():
        cells, floats = cells_of(series, str), series.dtype.kind == "f"
        # One blank makes floats of a frame's whole numbers, which must not change their text.
        texts = [text.removesuffix(".0") for text in cells.texts] if floats else cells.texts
        extra[name + SUFFIX] = pd.array(cells.spread(texts, None), dtype=TEXT)
    return X.assign(**extra) if extra else X
