"""The categories of a column, each in its commonest spelling."""

import re

from spio.runtime.io.cells import TRUTH, TRUTH_PAIRS, DistinctCells, is_blank, value_key
from spio.runtime.io.numerals import is_number

# These are set by hand, and not measured. A spelling is common if it has this share of the usual
# one's rows. The share is small for pairs of letters, since a genotype `Aa` is rare beside `AA`.
_COMMON_SHARE, _COMMON_PAIR_SHARE = 0.2, 0.05
_COMMON_ROWS = 5


def both_common(first: float, second: float, rows: float, share: float = _COMMON_SHARE) -> bool:
    """Whether two spellings with these counts are both in use, and neither is a slip."""
    return min(first, second) >= max(2, min(_COMMON_ROWS, rows / 20), share * max(first, second))


def learn_levels(cells: DistinctCells, declared: bool = False) -> tuple[list[str], dict[str, str]]:
    """The levels, commonest first, and the rare spellings that are read as one of them."""
    counts = dict(zip(cells.texts, cells.counts.tolist(), strict=True))
    texts = [text for text in counts if not is_blank(text)]
    if "NA" in counts and len(texts) > 1 and all(re.fullmatch("[A-Z]{2}", t) for t in texts):
        texts.append("NA")  # Namibia, or North America
    spellings: dict[str, list[str]] = {}
    for text in sorted(texts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(value_key(text), []).append(text)
    varied = {key: group for key, group in spellings.items() if len(group) > 1}
    codes = {key for key in varied if len(key) <= 2 and key.isalpha()}
    apart = set(varied) if declared else set()
    for key, (first, second, *_) in varied.items():
        share = _COMMON_PAIR_SHARE if key in codes and len(key) == 2 else _COMMON_SHARE
        common = both_common(counts[first], counts[second], len(cells.codes), share)
        if common and not is_number(key):  # 3 is 3.0, however common both are
            apart.add(key)
    # Where case tells some short codes apart, it tells them all, however few rows each has.
    usual = sum(counts[g[0]] for key, g in spellings.items() if len(key) <= 2 and key.isalpha())
    others = sum(counts[text] for key in codes for text in varied[key][1:])
    if apart & codes or (len(codes) > 2 and others > usual / 3):
        apart |= codes
    levels = [
        text for key, group in spellings.items() for text in group[: None if key in apart else 1]
    ]
    return levels, {
        t: group[0] for key, group in varied.items() if key not in apart for t in group[1:]
    }


def is_truth(keys: set[str]) -> bool:
    """Whether these are the words for true and false. A lone `n` or `t` is some other code."""
    words = {key for key in keys if len(key) > 1}
    letters = keys - words
    if not keys <= TRUTH.keys() or len({TRUTH[key] for key in keys}) < 2:
        return False
    return bool(words) or any(letters == set(pair) for pair in TRUTH_PAIRS)
