"""Columns that only name the rows."""

import re

import numpy as np
import pandas as pd

from spio.runtime.io.names import name_key, name_words

_LAST_WORDS = {"id", "uuid", "guid"}
_ROW_NAME = re.compile(
    r"index|idx|key|pk|no|nr|#|row(s|no|num|number|names?|index)?|(s|sl|sr|serial|record)(no|number)"
    r"|unnamed:\d+|column1|[a-z]*(customer|user|patient|client|order|passenger|record|row)id"
)
_ENTITIES = {"customer", "user", "patient", "subject", "client", "account", "device", "session"}
_RANDOM_KEY = re.compile(r"\{?[0-9a-fA-F-]{12,}\}?|(?=.*\d)(?=.*[a-z])[\w+/=-]{20,}|\d{16,}")
_COUNTER = re.compile(r"(\D*)\d+")
_LEAST_ROWS = 20


def named_as_identifier(name: str) -> bool:
    words = name_words(name)
    return bool(words) and (words[-1] in _LAST_WORDS or words[0] == "id" or _is_id_word(name))


def named_as_entity(name: str) -> bool:
    words = set(name_words(name)) - {"no", "number", "name", "code", "key"}
    return named_as_identifier(name) or (len(words) == 1 and words <= _ENTITIES)


def _is_id_word(name: str) -> bool:
    return name_key(name).endswith("id") and bool(_ROW_NAME.fullmatch(name_key(name)))


def names_rows(name: str, values: np.ndarray) -> bool:
    """Whether the column is called an identifier and nearly every row has its own value."""
    if not (named_as_identifier(name) or _ROW_NAME.fullmatch(name_key(name))):
        return False
    if values.dtype.kind == "M" or (values.dtype.kind == "f" and (values % 1 > 0).any()):
        return False
    return len(pd.unique(values)) >= 0.95 * len(values)


def bare_key(name: str, kind: str, values: np.ndarray) -> str | None:
    """What the column is, if it names the rows and has no parts that a plan could use."""
    if kind == "numeric":
        # A counter that starts elsewhere, such as a year, may well be a feature.
        counts = values[0] in (0, 1) and values[-1] == values[0] + len(values) - 1
        if counts and len(values) >= _LEAST_ROWS and (np.diff(values) == 1).all():
            return "a row number"
        return "an identifier" if names_rows(name, values) else None
    if kind != "identifier" or len(pd.unique(values)) < 0.95 * len(values):
        return None
    sample = [text for text in values[:: max(1, len(values) // 200)] if text is not None]
    counters = [_COUNTER.fullmatch(text) for text in sample]
    if all(counters) and len({found[1] for found in counters if found}) == 1:
        return "an identifier"
    random = all(_RANDOM_KEY.fullmatch(text) for text in sample)
    # Parts that recur, as in 2024-0007-0012, are structure.
    parts = [re.split(r"[-_/]", text) for text in sample]
    recurring = len({part[0] for part in parts}) < 0.8 * len(parts)
    return "a random key" if random and not recurring else None
