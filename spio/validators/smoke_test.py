"""Finds what is wrong with new plans before a fold is spent on them: by text, then on a sample."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from spio.core.plan import Plan, PlanPath
from spio.core.task import Table
from spio.core.tuning_plan import read_tuning
from spio.llm.replies import syntax_tree
from spio.runtime import embeddings
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import Recipe
from spio.runtime.source import bound_name, declared
from spio.validators.driver import run_probe, side_by_side, split_sample
from spio.validators.probes.mistakes import find_mistake
from spio.workers.executor import Done, Executor, Stopped

_MISTAKES = {
    "copy": "This may change only a temporary copy. Assign the result to the column, "
    "as in X[c] = X[c].fillna(v), or use X.loc[rows, c] = v.",
    "discarded": "This computes a result and throws it away. Assign it.",
    "columns": "The output's columns depend on the batch, as with pd.get_dummies. Learn the "
    "levels in fit, and give the same columns for any rows. These come and go:",
    "batch": "A row's output depends on the other rows in its batch. Learn every statistic in "
    "fit, and only look it up in transform.",
    "lost": "The plan makes these columns, but none of them reaches its output. A list of columns "
    "was probably made before they were added:",
    "idle": "The plan's output equals its input, so it has no effect. Look for a condition that "
    "is never true, such as dtype == object, or a result that is not returned.",
    "unread": "The model never receives the engineered columns. Choose columns by dtype, not from "
    "task.columns or a fixed list. It misses:",
}
_ENDINGS = {
    "timeout": "It ran for too long and was stopped. It may never end; if it does, make it faster.",
    "memory": "It ran out of memory.",
    "crash": "It crashed the interpreter.",
}
_RETURNS_A_COPY = {"fillna", "replace", "astype", "drop", "assign", "clip", "rename", "ffill"}


@dataclass(frozen=True)
class Fault:
    step: str  # where it showed; the cause may lie elsewhere
    advice: str = ""  # our own words
    detail: str = ""  # from the plan's process, so it may quote cells
    printed: str = ""
    cause: str = "error"  # or "timeout", "memory", "crash"

    def __str__(self) -> str:
        return f"{self.advice}\n{self.detail}".strip()


def fault_of(cause: str, step: str, reason: str, printed: str) -> Fault:
    if cause in _ENDINGS:
        return Fault(step, _ENDINGS[cause], printed=printed, cause=cause)
    return Fault(step, detail=reason, printed=printed)


class SmokeTest:
    def __init__(
        self, table: Table, executor: Executor, seed: int, recipe: Callable[[PlanPath], Recipe]
    ) -> None:
        self._table, self._seed = table, seed
        self._executor = executor
        self._recipe = recipe

    def run(
        self, cases: Sequence[tuple[PlanPath, Sequence[str]]], seconds: float
    ) -> list[Fault | None]:
        """The first fault in each path's suspect steps. Each case takes at most `seconds`."""
        # Not in the threads: parsing changes the process's warning filters.
        faults = [_text_fault(*case) for case in cases]
        with side_by_side(self._executor) as pool:
            runs = {
                at: pool.submit(self._sample_fault, *case, seconds)
                for at, case in enumerate(cases)
                if not faults[at]
            }
            return [fault or runs[at].result() for at, fault in enumerate(faults)]

    def _sample_fault(
        self, path: PlanPath, suspects: Sequence[str], seconds: float
    ) -> Fault | None:
        if not (steps := [step for step in path.steps if step in suspects and step != "tuning"]):
            return None
        try:
            table = self._table.for_plans(plan.code for plan in path.prefix)
        except PlanError as error:  # in its SQL
            return fault_of("error", steps[-1], error.reason, "")
        arguments = split_sample(table, self._seed) | {
            "recipe": self._recipe(path),
            "suspects": steps,
            "may_idle": [step for step in steps if path[step].baseline],
        }
        match run_probe(self._executor, find_mistake, arguments, seconds, confined=True):
            case Done([step, str(kind), str(detail)]) if step in steps and kind in _MISTAKES:
                return Fault(step, _MISTAKES[kind], detail)
            case Stopped(cause, reason, printed=printed) if cause in _ENDINGS:
                return fault_of(cause, steps[-1], reason, printed)
        return None


def _text_fault(path: PlanPath, suspects: Sequence[str]) -> Fault | None:
    for step, plan in path.steps.items():
        if step in suspects and (advice := in_the_text(plan)):
            return Fault(step, advice)
    return None


def in_the_text(plan: Plan) -> str | None:
    """What is quoted here is the plan's own text, never a cell."""
    try:
        tree = syntax_tree(plan.code)
    except SyntaxError as error:
        return f"SyntaxError: {error.msg}\nline {error.lineno}: {(error.text or '').strip()}"
    if plan.module == "tuning":
        try:
            read_tuning(plan)
        except ValueError as error:
            return str(error)
        unread = [node for node in tree.body if bound_name(node) in ("SETTINGS", "SPACE", "STARTS")]
        return next((_not_literal(node) for node in unread if _not_literal(node)), None)
    if embeddings.DECLARATION in declared(plan.code):  # it would be fetched outside confinement
        return f"Only the built-in plan may set {embeddings.DECLARATION}. Use its output columns."
    names = {
        node.name if isinstance(node, ast.FunctionDef) else bound_name(node) for node in tree.body
    }
    if "build" not in names:
        return "The file defines no build(task) at its top level."
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner, method), keywords=options)) if (
                method in _RETURNS_A_COPY
                and ast.unparse(owner) != "self"
                and all(option.arg not in ("inplace", "out") for option in options)
            ):
                return f"{_MISTAKES['discarded']}\nline {node.lineno}: {ast.unparse(node)}"
    return None


def _not_literal(statement: Any) -> str | None:
    """`read_tuning` would pass over it, and the plan would run without it."""
    try:
        ast.literal_eval(statement.value)
    except (ValueError, TypeError):
        return (
            f"{bound_name(statement)} must hold plain literals only: no call, name or arithmetic."
        )
    return None
