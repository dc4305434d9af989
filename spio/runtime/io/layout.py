"""Where the table is in a file or a sheet: its header, and the rows that are not data."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ..errors import InputError
from ..phrases import counted, quoted
from .cells import is_blank, is_placeholder, tidy
from .dates import is_date
from .names import UNNAMED, clean_name, name_key
from .numerals import is_number, to_number

Rows = Sequence[Sequence[str]]

_COLUMNS_SEEN, _ROWS_SEEN = 60, 30
_TOTAL = re.compile(
    r"(grand |sub)?total[es]?( general| général)?|sum|summe|gesamt(summe|ergebnis)?|somme|totaal"
    r"|итого|合計|合计|总计",
    re.IGNORECASE,
)


def find_header(rows: Rows, expected: Sequence[str], name: str) -> int | None:
    """The row of column names, or None if the caller expects numbered columns and there is none."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    counts = sorted(filter(None, filled))
    if not counts:
        raise InputError(f"{name} is empty.")
    usual = counts[3 * len(counts) // 4]
    wide = [place for place, count in enumerate(filled) if 2 * count > usual]
    keys, first = {name_key(column) for column in expected}, wide[0]
    numeric = _numeric_columns([rows[place] for place in wide[1:]])

    def hits(place: int) -> int:
        return len(keys.intersection(name_key(cell.strip()) for cell in rows[place]))

    def measures(place: int) -> list[str]:
        cells = (tidy(rows[place][column]) for column in numeric if column < len(rows[place]))
        return [cell for cell in cells if _is_measure(cell)]

    start = next((place for place in wide if measures(place)), first)
    candidates = [first, *(place for place in wide[1:50] if place < start)]
    candidates += [place for place in wide[1:10] if filled[place] > filled[first] and hits(place)]
    # pandas leaves its index unnamed, which in a narrow table makes the header look like a title.
    candidates += [p for p in range(first) if hits(p) and filled[p] + 1 >= usual and start == first]
    if start == first and first and len(rows[first - 1]) == 2 and not rows[first - 1][0].strip():
        candidates.append(first - 1)
    best = max(candidates, key=lambda p: (hits(p), not measures(p), len(set(rows[p]) - {""}), -p))
    if hits(best) or not measures(best):
        return best
    if expected and all(map(UNNAMED.fullmatch, expected)):
        return None
    numbers = [to_number(cell) for cell in measures(best)]
    if len(numbers) == len(numeric) > 1 and not all(a < b for a, b in pairwise(numbers)):
        raise InputError(
            f"{name} seems to have no header: it begins with {quoted(', '.join(rows[best]))}. "
            "Set data.header=0 to name the columns column_1, column_2 and so on, or "
            "data.header=N if line N has the names."
        )
    return best


def above_header(rows: Rows, name: str) -> list[str]:
    """A warning about the rows that were passed over, if they hold anything."""
    texts = [text for row in rows if (text := " ".join(" ".join(row).split()))]
    if not texts:
        return []
    return [
        f"Skipped {counted(len(texts), 'line')} above the header of {name}, starting with "
        f"{quoted(texts[0])}. If the header is elsewhere, set data.header."
    ]


def data_rows(
    frame: pd.DataFrame, header: Sequence[str], name: str, ends: tuple[bool, bool] = (True, True)
) -> tuple[pd.DataFrame, list[str]]:
    """Without empty rows, repeats of the header, a row of units, totals and footnotes.

    `ends` says whether these rows begin the table, and whether they end it.
    """
    warnings, keep = [], np.ones(len(frame), dtype=bool)
    empty = _rows_where(frame, lambda cells, _: _empty(cells))
    if len(empty) and len(header) > 1:
        last = np.setdiff1d(np.arange(len(frame)), empty).max(initial=-1)
        # Where every column has blanks, an empty row may be a case of which nothing is known.
        if all(_empty(cells.to_numpy()).sum() > len(empty) for _, cells in frame.items()):
            empty = empty[(empty > last) & ends[1]]
        keep[empty] = False
        if len(empty):
            warnings.append(f"Skipped {counted(len(empty), 'empty row')} in {name}.")
    if len(header) > 1 and not all(is_number(cell) for cell in header if cell):
        names = [clean_name(cell) for cell in header]
        repeats = _rows_where(frame, lambda cells, place: _equal(cells, names[place]))
        keep[repeats] = False
        if len(repeats):
            warnings.append(f"Skipped {counted(len(repeats), 'repeat')} of the header in {name}.")
    places = np.flatnonzero(keep)
    if len(places) > 2 and len(header) > 1:
        numeric = _numeric_columns(_texts(frame, places[1:-1][:_ROWS_SEEN]))
        if ends[0] and _is_units(_texts(frame, places[:1])[0], numeric):
            keep[places[0]] = False
            warnings.append(f"Skipped the row below the header of {name}: it has units, not data.")
        for place in places[:1:-1][: 10 * ends[1]]:
            row = _texts(frame, np.array([place]))[0]
            if not _is_footer(row, numeric, frame.iloc[:place]):
                break
            keep[place] = False
            label = quoted(next(filter(None, row)))
            warnings.append(f"Skipped the row {label} at the end of {name}: it is not data.")
    return frame if keep.all() else frame[keep].reset_index(drop=True), warnings


def _is_measure(text: str) -> bool:
    return is_number(text) or is_date(text)


def _numeric_columns(rows: Rows) -> list[int]:
    rows = rows[-_ROWS_SEEN:]
    numeric = []
    for column in range(min(_COLUMNS_SEEN, max(map(len, rows), default=0))):
        cells = [tidy(row[column]) for row in rows if column < len(row)]
        cells = [cell for cell in cells if not is_placeholder(cell)]
        if cells and sum(map(_is_measure, cells)) >= 0.7 * len(cells):
            numeric.append(column)
    return numeric


def _texts(frame: pd.DataFrame, places: np.ndarray) -> list[list[str]]:
    rows = frame.iloc[places, :_COLUMNS_SEEN].to_numpy(dtype=object, na_value="")
    return [[tidy(str(cell)) for cell in row] for row in rows]


def _rows_where(frame: pd.DataFrame, test: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """The rows whose every cell passes. Columns of numbers go first, and usually settle it."""
    rows = np.arange(len(frame))
    for place in np.argsort([dtype.kind == "O" for dtype in frame.dtypes], kind="stable"):
        rows = rows[test(frame.iloc[:, place].to_numpy()[rows], place)]
        if not len(rows):
            break
    return rows


def _empty(cells: np.ndarray) -> np.ndarray:
    return _equal(cells, "") if cells.dtype.kind == "O" else pd.isna(cells)


def _equal(cells: np.ndarray, text: str) -> np.ndarray:
    if cells.dtype.kind != "O":
        return pd.isna(cells) & (not text)
    same = [isinstance(cell, str) and " ".join(cell.split()) == text for cell in cells]
    return np.array(same, dtype=bool) | (pd.isna(cells) & (not text))


def _is_units(row: list[str], numeric: list[int]) -> bool:
    cells = [row[column] for column in numeric]
    if not cells or any(map(_is_measure, cells)):
        return False
    words = sum(not is_placeholder(cell) for cell in cells)
    signs = sum(
        not is_blank(cell) and (cell[0] == "-" or not is_placeholder(cell)) for cell in cells
    )
    others = [cell for column, cell in enumerate(row) if column not in numeric]
    bare = all(re.fullmatch(r"[-:]*|[\[(].*[\])]", cell) for cell in others)
    return words >= 3 or (bare and 2 * signs > len(cells) and (words > 0 or signs > 1))


def _is_footer(row: list[str], numeric: list[int], above: pd.DataFrame) -> bool:
    filled = [column for column, cell in enumerate(row) if cell]
    if not filled or is_placeholder(label := row[filled[0]]) or _is_measure(label):
        return False
    if filled == [0] and 0 in numeric and len(row) > 2:
        return True
    if not _TOTAL.fullmatch(label.rstrip(": ")) or (above.iloc[:, filled[0]] == label).any():
        return False
    return all(is_number(row[column]) for column in filled[1:])
