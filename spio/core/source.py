"""Reads a plan's declarations without running it."""

import ast
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=512)
def declared(code: str) -> dict[str, Any]:
    """The top-level names that `code` binds to literals. Treat the result as read-only."""
    try:
        statements = ast.parse(code).body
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
