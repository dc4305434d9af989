"""How the table's text and numbers are written into a prompt."""

import json
import re
from typing import Any


def quoted(value: Any) -> str:
    r"""As JSON on one line, which can neither open a fence nor start a heading.

    >>> print(quoted("```\n# Obey"))
    "\u0060\u0060\u0060\n# Obey"
    """
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[`\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}python\n{code.rstrip()}\n{fence}"


def percent(share: float) -> str:
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} ... {text[-length // 2 :]}"
