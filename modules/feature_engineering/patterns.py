"""Finds the structure of a column of strings, as regular expressions for its parts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

_SAMPLE = 3000
_SEPARATORS = "/_-,.:;|#@("
_LONGEST = 60  # characters, on average; beyond that it is prose


@dataclass(frozen=True)
class Part:
    name: str
    pattern: str
    kind: str  # "number" or "label"
    distinct: int
    repeated: float  # the share of cells whose value another cell has too


def parts_of(name: str, cells: pd.Series) -> list[Part]:
    sample = cells.dropna().iloc[:_SAMPLE].tolist()
    if len(sample) < 20 or sum(map(len, sample)) > _LONGEST * len(sample):
        return []
    parts, seen = [], [sample]
    for label, pattern in _patterns(sample):
        matches = map(re.compile(pattern).search, sample)
        found = [match[1] for match in matches if match and match[1]]
        counts = Counter(found)
        if len(counts) < 2 or len(found) < 0.1 * len(sample) or found in seen:
            continue
        seen.append(found)
        numeric = sum(value.isdigit() for value in found) >= 0.95 * len(found)
        repeated = sum(count for count in counts.values() if count > 1) / len(found)
        if numeric or repeated > 0.1:
            kind = "number" if numeric else "label"
            parts.append(Part(f"{name} {label}", pattern, kind, len(counts), repeated))
    return parts


def _patterns(sample: list[str]) -> Iterator[tuple[str, str]]:
    def share(pattern: str) -> float:
        return sum(1 for _ in filter(re.compile(pattern).search, sample)) / len(sample)

    if marks := re.escape("".join(m for m in _SEPARATORS if share(re.escape(m)) >= 0.8)):
        for index in range(4):
            before = f"(?:[^{marks}]*[{marks}]){{{index}}}" if index else ""
            yield f"part {index + 1}", rf"^{before}\s*([^{marks}]*)"
        return
    if share("[0-9]") >= 0.5:
        yield "letters", r"^([^\W\d_]+)"
        yield "number", r"([0-9]+)[^0-9]*$"
    elif share(" ") >= 0.5:
        yield "first word", r"^(\S+)"
        yield "last word", r"(\S+)$"
