"""`review=true`: a person accepts, edits or rejects each plan before it runs."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spio.core.plan import Plan
from spio.llm.replies import syntax_tree

if TYPE_CHECKING:
    from spio.search.lab import Lab

_QUESTION = "[a]ccept, [e]dit, [r]eject, or accept [all] from here on? "
_ANSWERS = {"a": "accept", "e": "edit", "r": "reject"}
_NOBODY = "review=true, but the input has ended, so the plans that nobody accepted were rejected."


def review(plans: Sequence[Plan], lab: "Lab") -> list[Plan]:
    """The plans that may run, as edited. Nobody is asked twice, even by a resumed run."""
    return [accepted for plan in plans if (accepted := _reviewed(plan, lab))]


def _reviewed(plan: Plan, lab: "Lab") -> Plan | None:
    events = [e for e in (*lab.journal.earlier, *lab.journal.events) if e["event"] == "review"]
    if decided := [event for event in events if event["plan"] == plan.id]:
        answer, code = decided[-1]["answer"], decided[-1]["code"] or plan.code
    elif any(event["answer"] == "all" for event in events):
        return plan
    elif _NOBODY in lab.journal.warnings:
        answer, code = "reject", plan.code
    else:
        try:
            with lab.budget.paused():
                answer, code = _ask(plan)
        except EOFError:
            lab.journal.warn(_NOBODY)
            answer, code = "reject", plan.code
        else:
            edit = code if code != plan.code else None
            lab.journal.append("review", sync=True, plan=plan.id, answer=answer, code=edit)
    if answer == "reject" or code != plan.code:
        lab.mark(plan, "rejected")
    if answer == "reject":
        return None
    if code == plan.code:
        return plan
    # An LLM's code stays confined, however much of it was changed.
    return replace(plan, code=code, source="llm" if plan.source == "llm" else "user")


def _ask(plan: Plan) -> tuple[str, str]:
    code = plan.code
    _say(f"\n{plan.module}: {plan.name} ({plan.source})\n{plan.rationale}\n\n{code}\n")
    while True:
        typed = _line(_QUESTION).lower()
        answer = _ANSWERS.get(typed, typed)
        if answer in ("accept", "reject", "all"):
            return answer, code
        if answer == "edit":
            code = _edited(code)
            _say(f"\n{code}\n")
            try:
                syntax_tree(code)
            except SyntaxError as error:
                _say(f"This is not valid Python: {error}\n")


def _edited(code: str) -> str:
    with tempfile.TemporaryDirectory(prefix="spio-review-") as folder:
        file = Path(folder) / "plan.py"
        file.write_text(code, encoding="utf-8")
        if not _open_editor(file):
            _line(f"Edit {file}, then press Enter. ")
        try:
            return file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            _say(f"The edited file cannot be read, so the plan is unchanged: {error}\n")
            return code


def _open_editor(file: Path) -> bool:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        command = shlex.split(editor, posix=os.name == "posix")
        return bool(command) and subprocess.call([*command, str(file)]) == 0
    except (OSError, ValueError):
        return False


def _line(question: str) -> str:
    _say(question)
    if not (line := sys.stdin.readline() if sys.stdin else ""):
        _say("\n")
        raise EOFError
    return line.strip()


def _say(text: str) -> None:
    """Control characters are spelled out: they could hide a line from the person reading it."""
    shown = (c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    print("".join(shown), end="", file=sys.stderr, flush=True)
