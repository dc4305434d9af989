"""A reply's small feature ideas, and the plan that stacks any of them."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from spio.llm.replies import code_blocks, parses, syntax_tree
from spio.llm_agent.answers import tidy
from spio.modules.template import literal, render
from spio.runtime.errors import PlanError
from spio.runtime.related.declaration import DECLARATION, related_in
from spio.runtime.source import bound_name

MOST_IDEAS = 20  # of one reply
_BOUNDARY = "\n\n\n# The rest is SPIO's, and runs the ideas above.\n"

Definition = ast.FunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Idea:
    name: str
    why: str


class Ideas:
    """A file in which each public function or class is an idea, and so is each related feature.

    Raises SyntaxError.
    """

    def __init__(self, code: str) -> None:
        self.code, self._statements = code, syntax_tree(code).body
        public = (s for s in self._statements if isinstance(s, Definition) and s.name[0] != "_")
        found = {s.name: Idea(s.name, tidy(ast.get_docstring(s) or "", 240)) for s in public}
        try:
            self._queries = related_in(code)
        except PlanError as error:
            raise SyntaxError(error.reason) from None
        self._defined = set(found)
        queries = [Idea(name, tidy(sql, 240)) for name, sql in self._queries.items()]
        self.ideas = [*list(found.values())[:MOST_IDEAS], *queries[:MOST_IDEAS]]

    def plan_code(self, ideas: Sequence[Idea]) -> str:
        """A feature plan that has these ideas, and no definition that they do not use."""
        needed, size = {idea.name for idea in ideas}, -1
        while size < len(needed):
            size = len(needed)
            kept = [
                s
                for s in self._statements
                if (s.name in needed if isinstance(s, Definition) else bound_name(s) != DECLARATION)
            ]
            needed |= {node.id for s in kept for node in ast.walk(s) if isinstance(node, ast.Name)}
        lines, text = self.code.split("\n"), ""
        for statement in self._statements:
            if statement not in kept:
                first = min(
                    n.lineno for n in (statement, *getattr(statement, "decorator_list", ()))
                )
                lines[first - 1 : statement.end_lineno] = ["\0"] * (
                    (statement.end_lineno or first) - first + 1
                )
        for line in lines:
            if line != "\0" and (line.strip() or not text.endswith("\n\n\n")):
                text += line + "\n"
        needed |= {
            n.value
            for s in kept
            for n in ast.walk(s)
            if isinstance(n, ast.Constant) and isinstance(n.value, str)
        }
        listed = f"IDEAS = [{', '.join(i.name for i in ideas if i.name in self._defined)}]"
        if queries := {name: sql for name, sql in self._queries.items() if name in needed}:
            listed = f"{literal(DECLARATION, queries)}\n{listed}"
        runner = render("feature_engineering/plans/idea_stack.py").split("\n", 1)[1]
        return f"{text.strip()}\n\n\n{listed}{_BOUNDARY}{runner}"


def is_stack(code: str) -> bool:
    return _BOUNDARY in code


def code_of_ideas(text: str) -> str:
    """A reply's code. If the reply was cut off, without the definition that it ended in."""
    blocks = code_blocks(text)
    parts = [block.code for block in blocks]
    if blocks and not blocks[-1].closed:
        parts[-1] = parts[-1][: max(0, *(parts[-1].rfind(w) for w in ("\ndef ", "\nclass ")))]
    return "\n\n".join([part for part in parts if parses(part)] or parts)
