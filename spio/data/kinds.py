"""Decides what kind of thing a column holds."""

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate, chain, repeat

import numpy as np
import pandas as pd

from spio.data.identifiers import named_as_identifier
from spio.data.levels import both_common, is_truth, learn_levels
from spio.runtime.columns import TEXT_KINDS, Column, Converted, convert, native_numbers
from spio.runtime.io.cells import (
    DistinctCells,
    cells_of,
    is_blank,
    is_placeholder,
    padded_twins,
    value_key,
)
from spio.runtime.io.dates import from_numbers, is_date, shown_zone
from spio.runtime.io.lists import ListForm, as_vectors, items_of
from spio.runtime.io.names import name_words
from spio.runtime.io.numerals import MONEY, is_number
from spio.runtime.io.options import Spelling
from spio.runtime.phrases import listed, quoted

_SAMPLE = 600  # distinct texts
_MOST_LEVELS = 100_000  # that the schema stores
_FEW_NUMBERS = 15  # up to here, words among numbers ("3+") are categories like the numbers
_FEW_CODES = 50  # up to here, 3.1 beside 3.10 makes numbers categories
_LONGEST_VECTOR = 10_000
_UNIT = re.compile(
    r"[-+]?(?!0\d)[\d.,]+"
    r"( [^\W\d][^\s\d]{0,7}\d?|(?!st|nd|rd|th)[^\W\d_]{2,4}(?:/[hs])?|[gmsLVW]|°[CF]?)"
)
# Scripts that put no space between words: Thai to Tibetan, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
# To a regular expression, the vowel signs of Indic scripts are no letters.
WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[\u0900-\u0dff]{{2,}}|[^\W\d_{_UNSPACED}]{{2,}}")
_DATE_WORDS = ("date", "day", "datum", "fecha", "timestamp", "datetime")


def learn_column(
    name: str, series: pd.Series, spelling: Spelling, kind: str | None = None
) -> tuple[Converted, list[str]]:
    """The column converted to `kind`, or else to the kind that its cells show, and warnings."""
    numbers, cells, unit, warnings = native_numbers(series), None, "", []
    inferred, declared = kind is None, isinstance(series.dtype, pd.CategoricalDtype)
    if inferred and numbers is not None and _are_long_codes(name, series, numbers):
        numbers = None
    sample: dict[str, float] = {}
    if numbers is None and series.dtype.kind != "M":
        sample = _sample(cells := cells_of(series))
        unit = _unit(cells, kind == "numeric")
    if kind is None:
        if cells is None:
            kind = "date" if numbers is None else "numeric"
        else:
            kind = _kind_of_texts(sample, len(cells.texts), unit, declared)
        if cells and kind == "numeric" and (twins := _twins(cells)):
            kind = "categorical" if len(cells.texts) <= _FEW_CODES else kind
            read, other = ("one", "categorical") if kind == "numeric" else ("two", "numeric")
            warnings.append(
                f"Column {quoted(name)} often has both {listed(twins)}, which were read as {read}. "
                f"If that is wrong, set data.types.{name}={other}."
            )
    if kind == "numeric" and len(signs := set(re.findall(MONEY, " ".join(sample)))) > 1:
        warnings.append(
            f"Column {quoted(name)} mixes {listed(sorted(signs))}: its amounts were not converted."
        )
    if kind not in TEXT_KINDS:
        column = Column(name, kind, unit=unit if kind == "numeric" else "")
        if kind == "date" and numbers is None:
            column = replace(column, zone=shown_zone(sample if cells else series))
        converted = convert(column, series, spelling, cells)
        if inferred and kind == "numeric":
            kind = _kind_of_numbers(name, converted.values)
            if kind == "date":
                converted = convert(Column(name, kind), series, spelling, cells)
                warnings.append(
                    f"The numbers in column {quoted(name)} were read as dates. If they are not, "
                    f"set data.types.{name}=numeric."
                )
            elif kind in TEXT_KINDS:
                series, cells = pd.Series(converted.values).astype("Int64"), None
    if kind in TEXT_KINDS:
        cells = cells or cells_of(series)
        levels = None
        if kind == "categorical" and len(cells.texts) <= _MOST_LEVELS:
            found, merged = learn_levels(cells, declared)
            levels = tuple(found)
            warnings += merged_warning(f"Column {quoted(name)}", merged)
        converted = convert(Column(name, kind, levels=levels), series, spelling, cells)
    if converted.doubt:
        column = converted.column
        order = "day_first" if column.day_first else "month_first"
        guess = order if kind == "date" else "point" if column.mark == "." else "comma"
        warnings.append(f"In column {quoted(name)}, {converted.doubt} This run assumes {guess}.")
    column = replace(converted.column, kind=kind)
    return replace(converted, column=column), warnings + converted.warnings()


def list_form(series: pd.Series, as_numbers: bool | None) -> ListForm | None:
    """How the column's lists are read, if it holds lists. `as_numbers` is the user's word."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return None
    glance = series.iloc[:: max(1, len(series) // 100)].dropna().tolist()
    glance = glance or series.dropna().iloc[:100].tolist()
    cells = [cell for cell in glance if not (isinstance(cell, str) and is_blank(cell))]
    # In round brackets, a text such as (1,200) is a number.
    lists = [
        c for c in cells if (not isinstance(c, str) or c[0] == "[") and items_of(c) is not None
    ]
    if len(lists) <= 0.9 * len(cells):
        return None
    texts = [cell for cell in lists if isinstance(cell, str)]
    first = next(filter(None, map(items_of, lists)), [])
    numbers = 2 <= len(first) <= _LONGEST_VECTOR and not any(isinstance(x, str) for x in first)
    bands = 0 < 2 * len(set(texts)) <= min(40, len(texts))  # such as [10, 20]
    if numbers and bands and not as_numbers:
        return None
    if numbers and as_numbers is not False:
        others = as_vectors(pd.Series(cells, dtype=object), len(first))[1]
        if others <= 0.05 * len(cells):
            return len(first)
    quotes = Counter(text[1] for text in texts)
    return '"' if quotes['"'] > quotes["'"] else "'"


def merged_warning(subject: str, merged: dict[str, str]) -> list[str]:
    if not merged:
        return []
    usual = listed(dict.fromkeys(merged.values()), 3)
    return [f"{subject} spells a value in several ways: {listed(merged, 3)} read as {usual}."]


def _sample(cells: DistinctCells) -> dict[str, float]:
    """Texts with the rows that each stands for: the commonest, and a spread of the others."""
    if len(cells.texts) <= _SAMPLE:
        return dict(zip(cells.texts, cells.counts.tolist(), strict=True))
    order = np.argsort(-cells.counts, kind="stable")
    common, rest = order[:50], order[50:]
    picked = rest[np.linspace(0, len(rest) - 1, _SAMPLE - 50).astype(int)]
    scale = len(rest) / len(picked)
    sample = {cells.texts[place]: float(cells.counts[place]) for place in common}
    return sample | {cells.texts[place]: scale * cells.counts[place] for place in picked}


def _unit(cells: DistinctCells, declared_numbers: bool) -> str:
    """What follows nearly every number, as in `12 kg`; or most often, in declared numbers."""
    units, count = Counter[str](), 0
    for text, rows in zip(cells.texts[:200], cells.counts[:200].tolist(), strict=True):
        weight = (rows if declared_numbers else 1) * (not is_placeholder(text))
        count += weight
        if found := _UNIT.fullmatch(text):
            units[found[1].strip()] += weight
    unit, most = units.most_common(1)[0] if units else ("", 0)
    return unit if declared_numbers or most > max(1, 0.9 * count) else ""


def _are_long_codes(name: str, series: pd.Series, numbers: np.ndarray) -> bool:
    """Whole numbers too long for a float, unless they are amounts or clock readings."""
    if series.dtype.kind not in "iu" or not (np.abs(numbers) >= 2**53).any():
        return False
    present = series.dropna()
    distinct = present.nunique()
    if named_as_identifier(name) or pd.Series(numbers).nunique() < 0.99 * distinct:
        return True
    return bool(2 * distinct <= len(present) and (present.to_numpy(object) % 1000).any())


def _twins(cells: DistinctCells) -> tuple[str, str] | None:
    """Two common spellings of one number."""
    counts = dict(zip(cells.texts, cells.counts.tolist(), strict=True))
    pairs, rows = padded_twins(counts), len(cells.codes)
    return next(((a, b) for a, b in pairs if both_common(counts[a], counts[b], rows, 0.05)), None)


def _kind_of_texts(
    sample: dict[str, float], distinct: int, unit: str, declared_categories: bool
) -> str:
    several = declared_categories and len(sample) > 2
    if (
        len(sample) <= 20
        and not several
        and is_truth({value_key(t) for t in sample if not is_blank(t)})
    ):
        return "boolean"
    counts = {text: count for text, count in sample.items() if not is_placeholder(text)}
    if not counts:
        return "categorical"
    rows = sum(counts.values())
    words = {t: n for t, n in counts.items() if not is_number(t.removesuffix(unit).rstrip())}
    codes = sum(n for text, n in counts.items() if re.fullmatch(r"0\d{2,}|-?\d{16,}", text))
    if not declared_categories and codes <= 0.01 * rows and _are_numbers(words, counts):
        return "numeric"
    if 2 * sum(words.values()) > rows and _are_dates(counts, rows):
        return "date"
    if distinct <= 20:
        return "categorical"
    variety = distinct / rows
    if _is_prose(list(counts), variety):
        return "text"
    return "identifier" if variety > 0.5 and not declared_categories else "categorical"


def _are_numbers(words: dict[str, float], counts: dict[str, float]) -> bool:
    """Whether the texts that are not numbers are slips among numbers, rather than categories."""
    if not words:
        return True
    share = sum(words.values()) / sum(counts.values())
    if len(counts) - len(words) <= _FEW_NUMBERS:
        return share <= 0.05 and sum(words.values()) <= 2
    codes = sum(bool(re.fullmatch(r"[A-Za-z]+[-. ]?\d[\w.]*|\d+[A-Za-z]\w*", t)) for t in words)
    if share <= 0.01 or (len(words) <= 3 and share <= 0.5):
        return True
    return share <= 0.1 and 2 * codes < len(words)


def _are_dates(counts: dict[str, float], rows: float) -> bool:
    """A tenth of the rows may be other texts; or 40%, if those are one or two such as `never`."""
    others = accumulate(count for text, count in counts.items() if not is_date(text))
    shares = chain([0.4, 0.4] if len(counts) > 20 else [], repeat(0.1))
    return all(total <= share * rows for total, share in zip(others, shares, strict=False))


def _is_prose(texts: list[str], variety: float) -> bool:
    """Names and titles are short and capitalised, or repeat; sentences are neither."""
    split = [text[:2000].split() for text in texts]
    unspaced = sum(len(_UNSPACED_LETTER.findall(text[:2000])) for text in texts)
    length = (sum(map(len, split)) + unspaced / 2) / len(texts)
    initials = [word[0] for words in split for word in words[:30]]
    lower = np.mean(
        [c.isalpha() and not c.isupper() for c in initials]
    )  # some scripts have no case
    if length >= 12:
        return variety > 0.05 or len(texts) > 250
    return variety > 0.3 and (length >= 6 or (length >= 3 and bool(lower > 0.5)))


def _kind_of_numbers(name: str, values: np.ndarray) -> str:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low == 0 and high == 1 and not ((values > 0) & (values < 1)).any():
        return "boolean"
    last = "".join(name_words(name)[-1:])
    dated = last.endswith(_DATE_WORDS) or "date" in name_words(name)
    if dated and (25_569 <= low <= high < 55_000 or 6e8 < low <= high < 2.5e9):  # serial, or Unix
        return "date"
    if not (1.9e7 < low < high < 2.1e7 or (named_as_identifier(name) and 0 <= low < high < 2**53)):
        return "numeric"
    present = values[~np.isnan(values)]
    if (present % 1).any():
        return "numeric"
    if not named_as_identifier(name):
        return "numeric" if np.isnat(from_numbers(np.unique(present))).any() else "date"
    distinct = len(pd.unique(present))
    return "categorical" if distinct <= 0.5 * len(present) else "numeric"
