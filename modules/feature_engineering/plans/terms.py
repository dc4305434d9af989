"""The numbers in a cell, each with its unit."""

import re
from typing import NamedTuple

NUMBER = r"\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}\b)*|(?<![\w.])\.\d+"
WORD = r"(?!to\b)(?:(?:sq|square)\.? ?)?[^\W\d_]+(?:(?<=m)[23]\b|/[^\W\d_]+)?"
TERM = re.compile(rf"({NUMBER})\+?(?: ?(%|°\s?[cf]|''|['\"\u00d7])|[ -]?({WORD}))?")
TO = re.compile(r"\s*(?:[-\u2013\u2014~]|to)\s*(?:[$€£¥₹]|rs\.?)?\s*")
FOLLOWING = re.compile(r" ?([^\W\d_]*)")
SIGNS = str.maketrans("\u2032\u2019\u2033\u201d\u2212\u00d7", "''\"\"-x")


class Term(NamedTuple):
    number: float
    unit: str  # in lower case and the singular; the sides of 3 x 4 have "side 1" and "side 2"
    end: int = 0  # -1 and 1 are the ends of a range
    word: str = ""  # that follows the unit


def terms_of(cell: str, mark: str = ".") -> list[Term]:
    """`mark` is the decimal mark wherever either would do.

    >>> [term[:3] for term in terms_of("2h 50m")], [term[:3] for term in terms_of("$10-20K")]
    ([(2.0, 'h', 0), (50.0, 'm', 0)], [(10.0, 'k', -1), (20.0, 'k', 1)])
    """
    text = cell[:300].lower().translate(SIGNS)
    terms: list[Term] = []
    position = 0
    for match in TERM.finditer(text):
        number, unit = number_of(match[1], mark), unit_of(match[2] or match[3] or "")
        between, last, end = text[position : match.start()], terms[-1] if terms else None, 0
        if last and last.unit == "x" and not between.strip():
            side = 1 + sum(term.unit.startswith("side ") for term in terms)
            terms[-1] = last._replace(unit=f"side {side}")
            unit = "x" if unit == "x" else f"side {side + 1}"
        elif last and last.unit in ("'", "ft") and not unit and len(between) <= 1:
            unit = '"'
        elif last and not last.end and TO.fullmatch(between):
            shared = unit if last.number <= number else ""
            terms[-1], end = Term(last.number, last.unit or shared, -1), 1
        elif not last and re.fullmatch(r"\s*-[$€£¥₹]?|\s*[$€£¥₹]-", between):
            number = -number
        position = match.end()
        terms.append(Term(number, unit, end, FOLLOWING.findall(text, position, position + 20)[0]))
    return terms


def number_of(digits: str, mark: str) -> float:
    whole, *parts = re.split("[.,]", "".join(digits.split()))
    signs = re.findall("[.,]", digits)
    grouped = len(parts[-1]) == 3 and signs[-1] != mark and len(set(signs)) == 1 if parts else True
    return float(whole + "".join(parts) if grouped else f"{whole}{''.join(parts[:-1])}.{parts[-1]}")


def unit_of(written: str) -> str:
    unit = re.sub(r"^square|^sq\.?", "sq", written).replace(" ", "").replace("''", '"')
    return unit[:-1] if len(unit) > 2 and unit[-1] == "s" and unit[-2] not in "/p" else unit
