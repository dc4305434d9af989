"""Cells that hold lists: as Python objects, or as JSON, Python or NumPy would print them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..phrases import counted, quoted
from .cells import is_blank

# The length of a column's vectors, or else the quotation mark of the text that its lists become.
ListForm = int | str

_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def items_of(cell: object) -> list[Any] | None:
    """
    >>> items_of((1, 2)), items_of("[1.  2.5]"), items_of("['a' 'b']"), items_of("[deleted]")
    ([1, 2], [1.0, 2.5], ['a', 'b'], None)
    """
    if isinstance(cell, np.ndarray) and cell.ndim:
        return list(cell.tolist())
    if isinstance(cell, list | tuple | set | frozenset):
        items = [item.item() if isinstance(item, np.generic) else item for item in cell]
        return items if isinstance(cell, list | tuple) else sorted(items, key=str)
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "()"):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell))
    with suppress(ValueError):
        items = _ITEM.findall(cell[1:-1])
        return [_number(bare) if bare else a or b for a, b, bare in items]
    return None


def _number(text: str) -> float:
    return float(text) if not text.lstrip("-").isdigit() else int(json.loads(text))  # refuses 007


def as_vectors(cells: pd.Series, length: int) -> tuple[np.ndarray, int]:
    """A row for each cell, and the count of those that are neither blank nor such a vector."""
    matrix, others = np.full((len(cells), length), np.nan, order="F"), 0
    for row, (cell, blank) in enumerate(zip(cells.tolist(), cells.isna(), strict=True)):
        if not (blank or (isinstance(cell, str) and is_blank(cell))):
            try:
                matrix[row] = np.array(items_of(cell) or np.nan, dtype=float).reshape(length)
            except (TypeError, ValueError, OverflowError):
                others += 1
    return matrix, others


def part_names(name: str, form: ListForm | None) -> list[str]:
    """The columns that a column of this form becomes."""
    return [f"{name}[{place}]" for place in range(form)] if isinstance(form, int) else [name]


def unpack_lists(
    frame: pd.DataFrame, forms: Mapping[str, ListForm], found: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """Vectors as columns of numbers, and other lists as text. `found` has the frame's names."""
    warnings = []
    for name, form in forms.items():
        if name not in found:
            continue
        cells = frame[found[name]].astype(object)
        if isinstance(form, str):
            frame = frame.copy(deep=False)
            frame[found[name]] = pd.Series([_as_text(cell, form) for cell in cells], dtype=object)
            continue
        matrix, others = as_vectors(cells, form)
        if others > max(4, np.isfinite(matrix).any(axis=1).sum()):
            raise InputError(
                f"Column {quoted(name)} should be a list of {form:,} numbers in each row, but most "
                "of its cells are not."
            )
        place = list(frame.columns).index(found[name])
        parts = pd.DataFrame(matrix, columns=part_names(name, form))
        frame = pd.concat([frame.iloc[:, :place], parts, frame.iloc[:, place + 1 :]], axis=1)
        if others:
            warnings.append(
                f"Column {quoted(name)} is blank in {counted(others, 'row')} where it is not a "
                f"list of {form:,} numbers."
            )
    return frame, warnings


def _as_text(cell: object, quote: str) -> object:
    if isinstance(cell, str) and cell.startswith("[" + quote) and f"{quote} {quote}" not in cell:
        return cell
    if (items := items_of(cell)) is None:
        return cell
    return str(items) if quote == "'" else json.dumps(items, ensure_ascii=False, default=str)
