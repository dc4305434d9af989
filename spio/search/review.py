"""`review=true`: a person accepts, edits or rejects each plan before it runs."""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from spio.core.budget import Budget
from spio.core.evidence import Evidence
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.llm.replies import syntax_tree

_QUESTION = "[a]ccept, [e]dit, [r]eject, or accept [all] from here on? "
_ANSWERS = {"a": "accept", "e": "edit", "r": "reject"}
_NOBODY = "review=true, but the input has ended, so the plans that nobody accepted were rejected."


@dataclass(frozen=True)
class Reviewer:
    evidence: Evidence
    budget: Budget
    journal: Journal

    def __call__(self, plan: Plan) -> Plan | None:
        """The plan as edited, if it may run."""
        answer, code = self._answer(plan)
        if answer == "reject" or code != plan.code:
            self.evidence.mark(plan, "rejected")
        if answer == "reject":
            return None
        if code == plan.code:
            return plan
        # An LLM's code stays confined, however much of it was changed.
        return replace(plan, code=code, source="llm" if plan.source == "llm" else "user")

    def _answer(self, plan: Plan) -> tuple[str, str]:
        """Nobody is asked twice, even by a resumed run."""
        journal = self.journal
        events = [e for e in (*journal.earlier, *journal.events) if e["event"] == "review"]
        if decided := [event for event in events if event["plan"] == plan.id]:
            return decided[-1]["answer"], decided[-1]["code"] or plan.code
        if any(event["answer"] == "all" for event in events):
            return "accept", plan.code
        if _NOBODY not in journal.warnings:
            try:
                with self.budget.paused():
                    answer, code = _ask(plan)
            except EOFError:
                journal.warn(_NOBODY)
            else:
                edit = code if code != plan.code else None
                journal.append("review", sync=True, plan=plan.id, answer=answer, code=edit)
                return answer, code
        return "reject", plan.code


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
