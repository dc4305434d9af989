"""Proposes the user's own plan files, which compete like any others."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spio.core.evidence import Outcome
from spio.core.plan import Module, Plan
from spio.modules.agent import Agent, Context
from spio.runtime.errors import InputError
from spio.runtime.source import parsed


class UserAgent(Agent):
    def __init__(self, module: Module, files: Sequence[str]) -> None:
        self._module = module
        self._waiting = [read_plan(module, file, f"modules.{module}.plans") for file in files]
        self._racing: list[Plan] = []

    def propose(self, context: Context) -> list[Plan]:
        base = context.base
        parents: list[Plan | None] = [None]
        if self._module == "feature_engineering":
            # Alone too: a plan may rely on getting just what preprocessing gives.
            parents = [base.stack[-1], base.stack[0]] if base.stack[1:] else [base.stack[0]]
        elif self._module == "model_selection":
            parents = [base["feature_engineering"]]
        elif self._module == "tuning":
            parents = [context.evidence.leader["model_selection"]]
        waiting, self._waiting = self._waiting, []
        self._racing = [replace(p, parent=q, round=context.round) for q in parents for p in waiting]
        return self._racing

    def revise(self, context: Context, outcomes: Sequence[Outcome]) -> list[Plan]:
        self._racing = context.runners_up(self._racing)
        return self._racing


def read_plan(module: Module, file: str, key: str) -> Plan:
    """`key` is the setting that named the file."""
    try:
        code = Path(file).expanduser().read_text(encoding="utf-8-sig")
        why = ast.get_docstring(parsed(code)) or "The user's own plan."
    except OSError as error:
        raise InputError(f"{key}: {file} cannot be read ({error.strerror}).") from error
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{key}: {file} is not valid Python: {error}.") from error
    name = re.sub(r"[^a-z0-9]+", "_", Path(file).stem.lower()).strip("_") or "own"
    return Plan(module, name, code, why, source="user")
