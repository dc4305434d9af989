"""A frame as LightGBM takes it."""

import pandas as pd


def tree_columns(X: pd.DataFrame) -> tuple[list, list[int]]:
    """The columns as numbers, and which of them are labels."""
    columns = [c if c.dtype.kind in "biuf" else pd.factorize(c, sort=True)[0] for _, c in X.items()]
    return columns, [place for place, dtype in enumerate(X.dtypes) if dtype.kind not in "biufM"]
