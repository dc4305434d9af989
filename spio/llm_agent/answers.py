"""Reads plans, repairs and choices out of replies that seldom keep to the form asked for."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from spio.core.plan import MODULES, Module
from spio.llm.replies import Block, code_blocks, json_values, syntax_tree, without_thinking
from spio.runtime.source import bound_name

_RATIONALE_LENGTH = 600
_HEADING = re.compile(r"^(?:#{1,6} +(.+)|\*\*(.+)\*\*:?) *$", re.M)
_LABEL = re.compile(r"^\W*(why|rationale|reason|cause)\W*:\W*", re.I | re.M)
_NUMBERING = re.compile(r"^\W*((plan|alternative|option|candidate|name)\b\W*)?(\d+\W+)?", re.I)
_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z])")
_STEMS: dict[str, Module] = dict(zip(("preproc", "feature", "model", "tun"), MODULES, strict=True))


@dataclass(frozen=True)
class Written:
    name: str
    rationale: str
    code: str
    whole: bool = True  # False if the reply ended inside the code


def written_plans(text: str, module: Module) -> list[Written]:
    """Each piece of code that is a plan. Failing that, whatever code there is, for repair."""
    blocks = _in_json(text) or code_blocks(text)
    plans: list[Written] = []
    parts: list[Block] = []
    for block in blocks:
        if _is_plan(block.code, module) or not block.closed:
            plans.append(_written([*parts, block]))
            parts = []
        elif _only_defines(block.code):  # imports and classes in fences of their own
            parts.append(block)
    if not plans and blocks:
        plans = [_written([max(blocks, key=lambda block: len(block.code))])]
    return list({plan.code: plan for plan in plans}.values())


def has_plan(text: str, module: Module) -> bool:
    return any(_is_plan(plan.code, module) for plan in written_plans(text, module))


def declines(text: str) -> bool:
    """Whether the reply is the word for having nothing to add."""
    return bool(re.search(r"^\W*NONE\b", without_thinking(text), re.M))


def written_path(text: str) -> dict[Module, Written]:
    """Plans of several modules, each under its module's name."""
    found: dict[Module, Written] = {}
    for block in code_blocks(text):
        headings = ["".join(groups) for groups in _HEADING.findall(block.before)]
        module = module_named(headings[-1] if headings else block.before[-80:])
        if module and (module not in found or _is_plan(block.code, module)):
            found[module] = _written([block])
    return found


def blamed(text: str) -> Module | None:
    """The module that a repair says it is for."""
    prose = without_thinking(text)
    line = re.search(r"""^\W*module\W*:(.*)|"module": *("\w+")""", prose, re.I | re.M)
    return module_named(line[1] or line[2]) if line else None


def diagnosis(text: str) -> str:
    line = re.search(r"^\W*cause\W*:\W*(.*)", without_thinking(text), re.I | re.M)
    return tidy(line[1]) if line else ""


def module_named(text: str) -> Module | None:
    match = re.search("|".join(_STEMS), text.lower().replace("pre-", "pre"))
    return _STEMS[match[0]] if match else None


def strategies(text: str) -> list[Written]:
    """Plans in words: the paper's planners write no code."""
    entries = [
        (str(entry["name"]), str(entry.get("strategy") or entry.get("plan") or ""))
        for entry in _entries(text, "name")
    ]
    if not entries:
        pieces = _HEADING.split(without_thinking(text))[1:]
        entries = [
            (pieces[at] or pieces[at + 1], pieces[at + 2]) for at in range(0, len(pieces), 3)
        ]
    return [Written(name_of(name), tidy(body, 1500), "") for name, body in entries if body.strip()]


def ranking(text: str, count: int) -> list[tuple[int, str]]:
    """Positions from 0, best first, each with its reason. The reply numbers them from 1."""
    entries = [(entry["path"], entry.get("reason", "")) for entry in _entries(text, "path")]
    for value in json_values(text) if not entries else ():
        numbers = value.get("ranking") if isinstance(value, dict) else value
        if isinstance(numbers, list) and not entries:
            entries = [(number, "") for number in numbers]
    if not entries:
        entries = re.findall(r"\bpath +(\d+)\W*(.*)", without_thinking(text), re.I)
    order: dict[int, str] = {}
    for number, reason in entries:
        digits = re.fullmatch(r"(?:path *)?([0-9]{1,3})", str(number), re.I)
        if digits and 1 <= int(digits[1]) <= count:
            order.setdefault(int(digits[1]) - 1, tidy(str(reason)))
    return list(order.items())


def compositions(text: str) -> list[tuple[dict[Module, str], str]]:
    """Whole paths, best first: a plan's name for each module, and the reason."""
    return [
        (
            {module: name_of(str(entry[module])) for module in MODULES if module in entry},
            tidy(str(entry.get("reason", ""))),
        )
        for entry in _entries(text, *MODULES)
    ]


def next_step(text: str) -> tuple[str, str, str]:
    """A module's name or "end" (or nothing), the reason, and the instruction for that module."""
    entry = next(_entries(text, "next"), None)
    if entry is None:
        line = re.search(r"\bnext\W*:(.*)", without_thinking(text), re.I)
        entry = {"next": line[1] if line else ""}
    choice = str(entry["next"])
    step = module_named(choice) or ("end" if re.search(r"\bend\b", choice, re.I) else "")
    return step, tidy(str(entry.get("reason", ""))), tidy(str(entry.get("instruction") or ""))


def _entries(text: str, *keys: str) -> Iterator[dict[str, Any]]:
    """The objects that have one of `keys`, however they are wrapped."""
    waiting = list(json_values(text))[::-1]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict) and any(key in value for key in keys):
            yield value
        elif isinstance(value, dict | list):
            waiting += reversed(list(value.values()) if isinstance(value, dict) else value)


def _in_json(text: str) -> list[Block]:
    blocks = []
    for entry in _entries(text, "code"):
        if isinstance(code := entry["code"], str) and re.search("def build|SETTINGS|SPACE", code):
            why = entry.get("rationale") or entry.get("why") or ""
            code = fenced[0].code if "```" in code and (fenced := code_blocks(code)) else code
            blocks.append(Block(code, f"## {entry.get('name', '')}\n{why}"))
    return blocks


def _is_plan(code: str, module: Module) -> bool:
    start = r"^(SETTINGS|SPACE) *[=:]" if module == "tuning" else r"^(def build *\(|build *=)"
    return bool(re.search(start, code, re.M))


def _only_defines(code: str) -> bool:
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    try:
        statements = syntax_tree(code).body
    except SyntaxError:
        return False
    return all(
        isinstance(each, kinds) or (bound_name(each) or "").isupper() or _is_docstring(each)
        for each in statements
    )


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _written(blocks: Sequence[Block]) -> Written:
    prose, name = blocks[0].before, ""
    headings = [h for h in _HEADING.finditer(prose) if name_of(h[1] or h[2]) not in ("code", "why")]
    if headings:
        name, prose = headings[-1][1] or headings[-1][2], prose[headings[-1].end() :]
    code = "\n\n".join(block.code for block in blocks)
    return Written(name_of(name), tidy(_LABEL.sub("", prose)), code, blocks[-1].closed)


def name_of(heading: str) -> str:
    parts = re.findall(r"[a-z0-9]+", _HUMP.sub("_", _NUMBERING.sub("", heading)).lower())
    return "_".join(parts[:5])[:40] or "plan"


def tidy(prose: str, length: int = _RATIONALE_LENGTH) -> str:
    text = " ".join(prose.encode(errors="replace").decode().split())
    return "".join(character for character in text if character.isprintable())[:length]
