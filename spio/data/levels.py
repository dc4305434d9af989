"""The categories of a column, each in its commonest spelling."""

import re

from spio.runtime.io.cells import TRUTH, TRUTH_PAIRS, DistinctCells, is_blank, value_key

_CODE_LENGTH = 2


def learn_levels(cells: DistinctCells) -> tuple[list[str], dict[str, str]]:
    """The levels, commonest first, and the other spellings that are read as one of them."""
    counts = dict(zip(cells.texts, cells.counts.tolist(), strict=True))
    texts = [text for text in counts if not is_blank(text)]
    if "NA" in counts and len(texts) > 1 and all(re.fullmatch("[A-Z]{2}", t) for t in texts):
        texts.append("NA")  # Namibia, or North America
    spellings: dict[str, list[str]] = {}
    for text in sorted(texts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(value_key(text), []).append(text)
    # In short codes, such as a to Z, case may carry meaning. Then both cases are common.
    codes = [
        group for key, group in spellings.items() if len(key) <= _CODE_LENGTH and key.isalpha()
    ]
    usual = sum(counts[group[0]] for group in codes)
    cased = len(codes) > 2 and sum(counts[t] for group in codes for t in group[1:]) > usual / 3
    levels: list[str] = []
    merged: dict[str, str] = {}
    for key, (first, *others) in spellings.items():
        levels.append(first)
        if cased and len(key) <= _CODE_LENGTH:
            levels += others
        else:
            merged |= dict.fromkeys(others, first)
    return levels, merged


def is_truth(keys: set[str]) -> bool:
    """Whether these are the words for true and false. A lone `n` or `t` is some other code."""
    words = {key for key in keys if len(key) > 1}
    letters = keys - words
    if not keys <= TRUTH.keys() or len({TRUTH[key] for key in keys}) < 2:
        return False
    return bool(words) or any(letters == set(pair) for pair in TRUTH_PAIRS)
