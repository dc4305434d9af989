"""Finds which quantities a column's cells hold, for plans/quantities.py to read.

The thresholds were set by hand, and not measured singly.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spio.modules.feature_engineering.plans.clock_times import CLOCK
from spio.modules.feature_engineering.plans.quantities import quantity
from spio.modules.feature_engineering.plans.terms import NUMBER, Term, terms_of
from spio.modules.feature_engineering.units import MULTIPLES, Family, families
from spio.runtime.io.numerals import MONEY, shown_mark

Reading = dict[str, Any]  # the arguments of `quantity`

_MOST = 6  # columns to make of one
_LEADS = re.compile(
    rf"(?:[-\u2212+<>=≤≥~≈(\[ ]|{MONEY}|Rs\.?|(?:less|more) than|under|over|up to|about)*\.?\d",
    re.I,
)
_CODE = re.compile(r"[\d\W]*\d[a-z]+\d+[a-z]+\d+[a-z]+\d\S*", re.I)  # such as a hash


def decimal_mark(cells: Sequence[str]) -> str:
    return shown_mark(digits for cell in cells for digits in re.findall(NUMBER, cell)) or "."


def readings_of(name: str, cells: Sequence[str], mark: str) -> dict[str, Reading]:
    """For a column of text. If its cells are one quantity each, that is "NAME as number"."""
    distinct = set(cells)
    plain = sum(cell.isdigit() for cell in distinct) > 0.98 * len(distinct)
    coded = sum(bool(_CODE.fullmatch(c) or CLOCK.match(c)) for c in distinct) > 0.5 * len(distinct)
    if len(distinct) < 3 or plain or coded:
        return {}
    parsed = {cell: terms_of(cell, mark) for cell in distinct}
    rows = [parsed[cell] for cell in cells]
    leading = sum(bool(_LEADS.match(cell)) for cell in cells) > 0.9 * sum(map(bool, rows))
    found: dict[str, Reading] = {}
    seen: list[np.ndarray] = []
    for label, reading in _options(rows, leading):
        values = np.array([quantity(terms, **reading) for terms in rows])
        known = values[np.isfinite(values)]
        commonest = max(Counter(known.tolist()).values(), default=0)
        varies = len(known) - commonest >= max(3, 0.01 * len(rows))
        if varies and not any(np.mean(_same(values, other)) > 0.99 for other in seen):
            whole = leading and not found and len(known) > 0.9 * sum(map(bool, rows))
            found[f"{name} {'as number' if whole else label}"] = reading
            seen.append(values)
    return dict(list(found.items())[:_MOST])


def mending_of(unit: str, unread: Sequence[str], mark: str) -> Reading | None:
    """For a column of numbers in `unit`: how to read the cells that were left blank."""
    rows = [terms_of(cell, mark) for cell in unread if _LEADS.match(cell)]
    counts, own = _unit_counts(rows), terms_of(f"1 {unit}")[0].unit
    multiples = _multiples(counts, own) if own in ("", *MULTIPLES) else {}
    family = next((f for f in families({**counts, own: len(rows) + 1}) if f.unit == own), None)
    if family and not (multiples.keys() - {own}) & counts.keys():
        reading: Reading = _in_units(family) | {"units": {"": 1.0} | family.sizes}
    else:
        sizes = {"": 1.0, own: 1.0} | multiples
        # Where nearly all cells are plain numbers, a word after one is likeliest to be their unit.
        if not own and len(others := counts.keys() - sizes.keys()) == 1:
            sizes |= dict.fromkeys(others, 1.0)
        reading = {"units": {u: size / sizes[own] for u, size in sizes.items()}, "take": "first"}
    return reading if any(np.isfinite(quantity(terms, **reading)) for terms in rows) else None


def _options(rows: list[list[Term]], leading: bool) -> Iterator[tuple[str, Reading]]:
    """The likeliest first."""
    counts, least = _unit_counts(rows), max(3, 0.02 * len(rows))
    often = {unit for unit, count in counts.items() if count >= least}
    multiples = _multiples(counts) if leading else {}
    if sum(counts[unit] for unit in ("", *multiples)) < 0.95 * counts.total():
        multiples = {}
    main: Reading = {"units": {"*": 1.0} | multiples, "take": "first"}
    named = set(multiples)
    for family in families({u: n for u, n in counts.items() if u not in named}) if often else ():
        named |= family.sizes.keys()
        mine = [term for terms in rows for term in terms if term.unit in family.sizes]
        # Inside other text, a lone letter after a number is more often part of a name.
        if len(mine) < least or not (leading or family.unit[1:] or len(often & named) > 1):
            continue
        reading = _in_units(family)
        firsts = [terms[0].unit in family.sizes for terms in rows if terms]
        if leading and sum(firsts) > 0.9 * len(firsts):
            main = reading
        yield f"in {family.unit}", reading
        words = Counter(term.word for term in mine if term.word)
        if words.total() > 0.5 * len(mine) and len(words) <= 8:  # as in 128GB SSD + 1TB HDD
            for word, _ in words.most_common(3):
                yield f"of {word}", reading | {"word": word}
    if sides := sorted(unit for unit in often if unit.startswith("side ")):
        yield "product", {"units": dict.fromkeys(sides, 1.0), "take": "product"}
    if leading and main.get("take"):
        yield "first number", main
    if leading and sum(terms[0].end == -1 for terms in rows if terms) >= least:
        yield "width", main | {"take": "width"}
    for unit, _ in counts.most_common():
        if unit in often - named and (len(unit) > 1 or unit == "%" or (unit and leading)):
            yield unit, {"units": {unit: 1.0}, "take": "first"}


def _in_units(family: Family) -> Reading:
    return {"units": family.sizes} | ({"zeros": family.zeros} if family.zeros else {})


def _unit_counts(rows: list[list[Term]]) -> Counter[str]:
    return Counter(unit for terms in rows for unit in dict.fromkeys(term.unit for term in terms))


def _multiples(counts: Counter[str], *more: str) -> dict[str, float]:
    """An "m" may be metres and an "l" litres, unless a thousand or a crore is beside them."""
    units = {*counts, *more} - {""}
    seen = units & MULTIPLES.keys()
    if not (seen - {"l", "m", "mm", "t", "b"} or ("m" in units and units <= {"m", "b", "t"})):
        return {}
    return {unit: size for unit, size in MULTIPLES.items() if unit in {*seen, "k", "m", "b"}}


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, equal_nan=True)
