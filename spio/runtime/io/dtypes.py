"""Brings the many dtypes of pandas and Arrow down to the few that the rest of the code knows."""

from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Each column as `plain` gives it. The names must be unique."""
    bare = [isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in frame.dtypes]
    others = {name: frame[name] for name in frame.columns[np.logical_not(bare)]}
    changed = {name: new for name, cells in others.items() if (new := plain(cells)) is not cells}
    return pd.DataFrame(dict(frame.items()) | changed, copy=False) if changed else frame


def plain(cells: pd.Series) -> pd.Series:
    """NumPy's numbers, dates or durations, a Categorical, or other cells: texts, days, lists.

    Beside blanks, whole numbers and truth values are nullable, since a float would round an id.

    >>> plain(pd.Series([2**60, None], dtype=object)).dtype
    Int64Dtype()
    """
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(np.asarray(cells), cells.index)
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = _from_arrow(cells).set_axis(cells.index)
    if cells.dtype == object:
        cells = _from_objects(cells)
    # A year is left to be read as the number that it is in a file.
    if isinstance(cells.dtype, pd.PeriodDtype) and not cells.dtype.name.startswith("period[Y"):
        return cells.dt.to_timestamp()
    bare = getattr(cells.dtype, "numpy_dtype", None)  # of a nullable dtype
    if bare is not None and (bare.kind == "f" or not cells.hasnans):
        return cells.astype(bare)
    return cells


def _from_arrow(cells: pd.Series) -> pd.Series:
    import pyarrow as pa

    array = pa.array(cells)
    if pa.types.is_nested(array.type):
        return pd.Series(array.to_pylist(), dtype=object)
    if pa.types.is_dictionary(array.type):  # pyarrow 18 cannot convert Polars' unsigned codes
        array = array.cast(pa.dictionary(pa.int32(), array.type.value_type))
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    found: pd.Series = array.to_pandas(types_mapper=nullable.get, integer_object_nulls=True)
    return found


def _from_objects(cells: pd.Series) -> pd.Series:
    if infer_dtype(cells) == "string":
        return cells
    cells = cells.where(cells.notna(), None)  # of NaN, NA and NaT, each confuses some inference
    kind = infer_dtype(cells)
    # What does not fit, such as a number of 30 digits or several time zones, is read as text.
    with suppress(ArithmeticError, TypeError, ValueError):
        if kind == "decimal" and all(cell == int(cell) for cell in cells.dropna()):
            whole = [None if cell is None else int(cell) for cell in cells]
            cells, kind = pd.Series(whole, cells.index, dtype=object), "integer"
        if kind in ("integer", "boolean"):
            return pd.Series(pd.array(cells.to_numpy()), cells.index)
        if kind in ("floating", "decimal", "mixed-integer-float"):
            return cells.astype(float)
    return cells.str.decode("utf-8", "replace") if kind == "bytes" else cells.infer_objects()
