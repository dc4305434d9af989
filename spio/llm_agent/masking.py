"""Takes what came from the table's cells out of error messages, column names and code."""

import re
from collections.abc import Iterable
from functools import cached_property

from spio.core.task import Table, Task
from spio.runtime.source import bound_name, parsed

HIDDEN = "<hidden>"

_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r"""((?<!\w)'[^\n]*?'(?!\w)|"[^\n]*?")""")
_LITERAL = re.compile(r'''(""".*?"""|'[^'\n]*'|"[^"\n]*"|#[^\n]*)''', re.S)
_OWN_LINE = re.compile(r"line \d+: (.*)")
_EXCEPTION = re.compile(r"[A-Z][A-Za-z]*(Error|Exception|Warning): ")
_TYPES = frozenset(
    _WORD.findall("""dataframe series ndarray nonetype str int float bool object list dict tuple
    nan int8 int32 int64 float32 float64 datetime64 1d 2d numpy pandas sklearn""")
)
# A table of prose holds every common word. These say nothing about it, and keep errors readable.
_PLAIN = frozenset(
    _WORD.findall("""a about accept accessor after all allowed among an and any apply are argument
    arguments array as at attribute axis be batch before between bins but by call called can
    cannot categories category class classes column columns contains convert could data defined
    denied do does dtype duplicate during each edges empty expected failed fails feature features
    file fit fitted for found from function get given gives got has have in index input instead
    invalid is it its key keyword label labels large later learn least length level line literal
    match may member missing model module more must name named names no none not number numeric of
    on one only operand operation or order other out own parameter permission permitted plan
    positional predict random range required returned row rows same sample samples seed seen set
    shape should single size smaller string such support supported target than that the this time
    to too transform try type types unexpected unique unknown unsupported use using valid value
    values was were when which while whole with without works""")
)


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


class Mask:
    """Hides numbers, and each word that is part of any cell, unless the reader has it already.

    Parts count, and case does not, because plans slice and lower-case text before they fail on it.
    """

    def __init__(self, task: Task, table: Table, shown: Iterable[str] = ()) -> None:
        self._task, self._table = task, table
        self._known = words(" ".join([*task.columns, task.target, task.description, *shown]))
        self._related = table.related.profiles if table.related else ()
        for related in self._related:
            self._known |= words(" ".join([related.name, *related.sample.columns]))
        self._known |= _TYPES

    def error(self, text: str, code: str) -> str:
        """`code` is that of the plans concerned, as the reader has it."""
        known = self._known | words(code)
        lines = text.split("\n")
        own = [(match := _OWN_LINE.fullmatch(line)) and match[1] in code for line in lines]
        # A message that the plan composed itself could hold cells in any form.
        strict = bool(own[-1] and re.search(r"\b(raise|assert)\b", lines[-1]))
        return "\n".join(
            line if is_own else self._message(line, known, strict)
            for line, is_own in zip(lines, own, strict=True)
        )

    def name(self, name: str, code: str) -> str:
        """Of a column that a plan made: `city_Oslo` tells a value."""
        if name in self._task.columns:
            return name
        known = self._known | words(code)
        number = re.search(r"(?<=[a-z]) \d\d?$", name)  # as in "topic 12"
        stem = name[: number.start()] if number else name
        counted = number and stem.split()[-1].casefold() in words(code) - self._known
        return (
            self._hide(stem, known) + number[0] if number and counted else self._hide(name, known)
        )

    def constants(self, code: str) -> str:
        """A built-in plan's text is ours, but for the constants that were set from the table."""
        lines = code.split("\n")
        for node in parsed(code).body:
            if (bound_name(node) or "").isupper():
                span = slice(node.lineno - 1, node.end_lineno)
                lines[span] = self.code("\n".join(lines[span]), comments=False).split("\n")
        return "\n".join(lines)

    def code(self, code: str, comments: bool = True) -> str:
        """A user's code may spell out cells, in its strings and comments."""

        def hide(literal: re.Match[str]) -> str:
            prose = literal[0].startswith(('"""', "#"))
            if prose and not comments:
                return literal[0]
            known = self._known | _PLAIN if prose else self._known

            def word(match: re.Match[str]) -> str:
                text = match[0].casefold()
                private = text not in known and f"\n{text}\n" in self._cells and len(text) > 1
                return HIDDEN if private else match[0]

            return _WORD.sub(word, literal[0])

        return _LITERAL.sub(hide, code)

    def _message(self, line: str, known: set[str], strict: bool) -> str:
        kind = match[0] if (match := _EXCEPTION.match(line)) else ""
        parts = _QUOTED.split(line[len(kind) :])
        return kind + "".join(
            self._hide(part, known if at % 2 else known | _PLAIN, strict)
            for at, part in enumerate(parts)
        )

    def _hide(self, text: str, known: set[str], strict: bool = False) -> str:
        def word(match: re.Match[str]) -> str:
            found = match[0].casefold()
            if found in known:
                return match[0]
            private = strict or not (found.isalpha() and found.isascii()) or found in self._cells
            return HIDDEN if private else match[0]

        return re.sub(rf"{HIDDEN}([ .,:-]*{HIDDEN})+", HIDDEN, _WORD.sub(word, text))

    @cached_property
    def _cells(self) -> str:
        """Every word of the table, one a line."""
        found = words(" ".join(self._task.classes))
        for name, kind in self._task.columns.items():
            if kind not in ("numeric", "boolean", "date"):
                found |= words(" ".join(self._table.X[name].dropna().unique().tolist()))
        for related in self._related:
            for _, cells in related.sample.select_dtypes(exclude="number").items():
                found |= words(" ".join(cells.dropna().unique().tolist()))
        return "\n".join(["", *found, ""])
