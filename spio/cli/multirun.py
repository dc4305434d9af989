"""Hydra's multirun syntax: `KEY=A,B` and `KEY=range(3)`, as one set of values for each run."""

import itertools
import math
import os
import re
from collections.abc import Mapping

from spio.cli.config import QUOTED
from spio.runtime.errors import InputError

FLAGS = ("-m", "--multirun")

_MOST_CELLS = 100_000
_FUNCTION = re.compile(r"(range|choice|sort|shuffle|int|float|interval|glob|tag)\(.*\)", re.DOTALL)
# A quote counts only where a value starts, so that the apostrophe in `owner's` stays a letter.
_TOKEN = re.compile(rf"(?:\A|(?<=[,\[{{:]))\s*(?:{QUOTED})|.", re.DOTALL)


def values(key: str, text: str) -> list[str]:
    """The values that one argument sweeps, each still as it was typed.

    Hydra's parser only evaluates functions: it refuses or alters many paths and column names.

    >>> values("data.drop", "[a,b],[]"), values("seed", "range(3)")
    (['[a,b]', '[]'], ['0', '1', '2'])
    """
    prose = key == "data.description" and not text.startswith(("'", '"'))
    if prose or (key in ("data.path", "data.test") and os.path.isfile(text)):
        return [text]
    if text.startswith("choice(") and text.endswith(")"):
        text = text.removeprefix("choice(")[:-1]
    elif _FUNCTION.fullmatch(text) and not key.startswith("data."):
        return _evaluated(key, text)
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    if len(items) > 1 and not all(item.strip() for item in items):
        raise InputError(f"{key}={text} has an empty value. Write null for none.")
    return list(dict.fromkeys(item.strip() for item in items)) if len(items) > 1 else items


def combinations(choices: Mapping[str, list[str]]) -> list[dict[str, str]]:
    """The last key varies fastest."""
    check_size(math.prod(map(len, choices.values())))
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def check_size(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise InputError(f"The sweep has over {_MOST_CELLS:,} cells. Split it up.")


def _evaluated(key: str, text: str) -> list[str]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        if not override.is_sweep_override():
            return [override.get_value_element_as_str()]
        listed = override.is_choice_sweep() or override.is_range_sweep()
        if listed and not text.startswith("glob"):
            found = itertools.islice(override.sweep_string_iterator(), _MOST_CELLS + 1)
            if unique := list(dict.fromkeys(found)):
                return unique
    except (HydraException, ValueError):
        pass
    raise InputError(f"Cannot sweep {key}={text}. List the values, or write range(START,STOP).")
