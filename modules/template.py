"""Writes a built-in plan: one self-contained file, made from ordinary modules of this package.

A template's relative imports are replaced by the text of the modules that they name, so that the
plan runs, and can be read, without SPIO. Values enter only as literals.
"""

import ast
import pprint
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from spio.runtime.source import bound_name, parsed

_ROOT = Path(__file__).parent


def render(template: str, **constants: Any) -> str:
    """The plan in the file `template`, with these top-level constants set."""
    return _render(template, tuple((name, literal(name, v)) for name, v in constants.items()))


def rationale(code: str) -> str:
    """The first paragraph of a plan's docstring."""
    return " ".join((ast.get_docstring(parsed(code)) or "").partition("\n\n")[0].split())


def literal(name: str, value: Any) -> str:
    """An assignment of plain data, laid out to be read."""
    if len(line := f"{name} = {value!r}") <= 100:
        return line
    if isinstance(value, dict):
        return "\n".join([f"{name} = {{", *(f"    {k!r}: {v!r}," for k, v in value.items()), "}"])
    lines = pprint.pformat(value, width=96 - len(name), compact=True, sort_dicts=False)
    return f"{name} = " + lines.replace("\n", "\n" + " " * (len(name) + 3))


@lru_cache(maxsize=256)
def _render(template: str, constants: tuple[tuple[str, str], ...]) -> str:
    file = _ROOT / template
    source = file.read_text(encoding="utf-8")
    lines, assignments = source.split("\n"), dict(constants)
    for node in reversed(parsed(source).body):
        if (name := bound_name(node)) in assignments:
            lines[node.lineno - 1 : node.end_lineno] = [assignments.pop(name)]
    if assignments:
        raise KeyError(f"{template} has no constant {', '.join(assignments)}.")
    return _join("\n".join(lines), file.parent)


def _join(source: str, folder: Path) -> str:
    """`source` with what it imports relatively from `folder` written out in it."""
    imports: dict[str, set[str]] = {}
    bodies: dict[Path | None, str] = {}
    _gather(source, folder, None, imports, bodies)
    docstring = ast.get_source_segment(source, parsed(source).body[0])
    lines = [f"{head} {', '.join(sorted(names))}".strip() for head, names in imports.items()]
    lines.sort(key=lambda line: (line.startswith("from"), line))
    standard = [line for line in lines if line.split()[1] in sys.stdlib_module_names]
    blocks = [docstring, "\n".join(standard), "\n".join(x for x in lines if x not in standard)]
    # What a reader would change comes first; helpers are only looked up once the plan runs.
    own = bodies.pop(None)
    cut = min(at for word in ("\n@", "\nclass ", "\ndef ") if (at := ("\n" + own).find(word)) >= 0)
    head = "\n\n".join(filter(None, [*blocks, own[:cut].strip()]))
    return "\n\n\n".join([head, *bodies.values(), own[cut:]]) + "\n"


def _gather(
    source: str,
    folder: Path,
    key: Path | None,
    imports: dict[str, set[str]],
    bodies: dict[Path | None, str],
) -> None:
    tree = parsed(source)
    end = tree.body[0].end_lineno
    for node in tree.body[1:]:
        if isinstance(node, ast.ImportFrom) and node.level:
            base = folder.parents[node.level - 2] if node.level > 1 else folder
            file = base.joinpath(*str(node.module).split(".")).with_suffix(".py")
            if file not in bodies:
                _gather(file.read_text(encoding="utf-8"), file.parent, file, imports, bodies)
        elif isinstance(node, ast.ImportFrom):
            names = imports.setdefault(f"from {node.module} import", set())
            names.update(map(ast.unparse, node.names))
        elif isinstance(node, ast.Import):
            imports[ast.unparse(node)] = set()
        else:
            break
        end = node.end_lineno
    bodies[key] = "\n".join(source.split("\n")[end:]).strip()
