"""Finds code and JSON in what models really write: prose, thinking tags, any number of fences."""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spio.runtime.source import parsed

_TAGS = "think|thinking|thought|reasoning"
_FENCE = re.compile(r"^(?P<lead>.*?)(?P<mark>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[^`]*$")
_CODE_START = re.compile(
    r"(import \w|from [\w.]+ import |def \w|class \w|@\w|[A-Z_]+ *[=:]|\"\"\")"
)
_PYTHON = ("", "python", "py", "python3")
_LONGEST_SEARCH = 200  # starting points tried in one reply


@dataclass(frozen=True)
class Block:
    code: str
    before: str  # the prose between the previous block and this one
    closed: bool = True  # False if the reply ended inside it


def without_thinking(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\x00", "")
    text = re.sub(rf"<({_TAGS})>.*?</\1>", "", text, flags=re.S | re.I)
    # Some chat templates open the tag themselves; a cut-off reply never closes it.
    text = re.split(rf"</(?:{_TAGS})>", text, flags=re.I)[-1]
    return re.split(rf"^\s*<(?:{_TAGS})>", text, flags=re.I | re.M)[0]


def code_blocks(text: str) -> list[Block]:
    """The reply's Python: fenced, or failing that, bare."""
    text = without_thinking(text)
    return _fenced(text) or _bare(text)


def code_of(text: str) -> str | None:
    """The one piece of code that a reply is about: the longest block that parses, if any does.

    >>> code_of("Sure!\\n```python\\nx = 1\\n```\\nHope that helps.")
    'x = 1\\n'
    """
    blocks = [block.code for block in code_blocks(text)]
    return max(reversed(blocks), key=lambda code: (parses(code), len(code)), default=None)


def json_values(text: str) -> Iterator[Any]:
    """Each outermost object or list in the text, also with Python's quotes or a trailing comma."""
    text, end = without_thinking(text), 0
    for _ in range(_LONGEST_SEARCH):
        opening = re.compile(r"[\[{]").search(text, end)
        if opening is None:
            return
        start = opening.start()
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            value, end = _literal_at(text, start)
        if isinstance(value, dict | list):
            yield value


def syntax_tree(code: str) -> ast.Module:
    """Raises SyntaxError for whatever cannot be parsed, and keeps quiet about the rest."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return parsed(code)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def parses(code: str) -> bool:
    try:
        syntax_tree(code)
    except SyntaxError:
        return False
    return True


def _fenced(text: str) -> list[Block]:
    blocks: list[Block] = []
    prose: list[str] = []
    code: list[str] = []
    mark = language = ""

    def close(closed: bool) -> None:
        source = textwrap.dedent("\n".join(code)).strip("\n")
        if language in _PYTHON and source.strip():
            blocks.append(Block(source + "\n", "\n".join(prose), closed))
            prose.clear()
        code.clear()

    for line in text.split("\n"):
        fence = _FENCE.match(line) if "```" in line or line.startswith("~~~") else None
        if not mark:
            if fence and "```" not in fence["lead"]:
                mark, language = fence["mark"], fence["language"].lower()
            prose.append(fence["lead"] if fence else line)
        elif fence and fence["language"] and not fence["lead"].strip():
            # A new fence before the old one closed, as when a whole reply is fenced as Markdown.
            if language not in _PYTHON:
                prose.extend(code)
            close(True)
            mark, language = fence["mark"], fence["language"].lower()
        elif line.rstrip().endswith(mark):
            code.append(line.rstrip().rstrip(mark[0]))
            close(True)
            mark = ""
        else:
            code.append(line)
    close(False)
    return blocks


def _bare(text: str) -> list[Block]:
    """Each longest run of lines that starts like code and parses."""
    lines, blocks, position = text.split("\n")[:2000], [], 0
    for start, line in enumerate(lines):
        if start < position or not _CODE_START.match(line):
            continue
        end = len(lines)
        while end > start:
            try:
                syntax_tree("\n".join(lines[start:end]))
                break
            except SyntaxError as error:
                end = min(end - 1, start + (error.lineno or 1) - 1)
        # A Markdown heading reads as a comment, but starts the next plan.
        end = next((i for i in range(start, end) if re.match(r"##+ ", lines[i])), end)
        if end > start:
            code = "\n".join(lines[start:end]).strip() + "\n"
            blocks.append(Block(code, "\n".join(lines[position:start])))
            position = end
    return blocks


def _literal_at(text: str, start: int) -> tuple[Any, int]:
    depth = 0
    for end, character in enumerate(text[start : start + 20_000], start + 1):
        depth += (character in "[{") - (character in "]}")
        if depth == 0:
            try:
                return ast.literal_eval(syntax_tree(text[start:end]).body[0].value), end  # type: ignore[attr-defined]
            except (SyntaxError, ValueError, TypeError, AttributeError):
                break
    return None, start + 1
