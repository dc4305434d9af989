"""Frames as Markdown tables."""

import re
from collections.abc import Iterable

import pandas as pd

# An underscore inside a word means nothing to Markdown, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


def as_text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def markdown_table(frame: pd.DataFrame) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(as_text(cell) for cell in cells) + " |"

    rule = "|" + "---|" * frame.shape[1]
    return "\n".join([line(frame.columns), rule, *map(line, frame.to_numpy(dtype=object))])
