"""Syntax colours for the plans' code, for as many plans as there is time for."""

import time
from collections.abc import Iterable

from markupsafe import Markup

_SECONDS = 0.15  # for importing Pygments, and one plan


def coloured_code(sources: Iterable[str], deadline: float) -> dict[str, Markup]:
    """HTML by source. Pygments escapes the code."""
    if time.monotonic() + _SECONDS > deadline:
        return {}
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    lexer, formatter = PythonLexer(), HtmlFormatter(nowrap=True)
    coloured = {}
    for code in dict.fromkeys(sources):
        if time.monotonic() > deadline:
            break
        coloured[code] = Markup(highlight(code, lexer, formatter))
    return coloured
