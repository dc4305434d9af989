"""Text for a terminal. Names and cells are the user's, and must not steer it."""

import sys
from collections.abc import Sequence

_CONTROLS = {code: repr(chr(code))[1:-1] for code in [*range(0x20), *range(0x7F, 0xA0)]}


def plain(text: object) -> str:
    """One line, with control characters spelled out."""
    return str(text).translate(_CONTROLS)


def warn(*texts: str) -> None:
    for text in dict.fromkeys(texts):
        print(f"warning: {plain(text)}", file=sys.stderr)


def complain(text: str) -> None:
    print("error: " + "\n".join(map(plain, text.split("\n"))), file=sys.stderr)


def number(value: float | None, digits: int = 4) -> str:
    """So many significant digits, and no exponent for everyday sizes."""
    if value is None or value != value:
        return "undefined"
    if 10**digits <= abs(value) + 0.5 < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


def table(rows: Sequence[Sequence[object]], indent: str = "  ") -> str:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
