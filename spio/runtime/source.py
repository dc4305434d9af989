"""Reads a plan's declarations without running it."""

import ast
import threading
from functools import lru_cache
from typing import Any

_PARSING = threading.Lock()


def parsed(code: str) -> ast.Module:
    """Python 3.11 can raise SystemError when two threads are in `ast.parse` at once."""
    with _PARSING:
        return ast.parse(code)


@lru_cache(maxsize=512)
def declared(code: str) -> dict[str, Any]:
    """The top-level names that `code` binds to literals. Treat the result as read-only."""
    try:
        statements = parsed(code).body
    except (SyntaxError, ValueError):
        return {}
    found = {}
    for statement in statements:
        if (name := bound_name(statement)) is not None:
            try:
                found[name] = ast.literal_eval(statement.value)  # type: ignore[attr-defined]
            except (ValueError, TypeError):
                continue
    return found


def bound_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None
