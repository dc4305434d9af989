"""Finds what is wrong with drafts, cheapest test first: the text, a sample, then one fold."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from spio.core.evidence import Failed, Outcome
from spio.core.plan import MODULES, Plan, PlanPath, digest
from spio.core.source import bound_name
from spio.core.tuning_plan import read_tuning
from spio.llm.replies import syntax_tree
from spio.runtime.pipeline import Labels
from spio.search.advice.draft import Draft, Fault
from spio.search.lab import Lab
from spio.validators.driver import sample
from spio.workers.executor import Done, Job, Stopped

_ROWS, _HELD_ROWS = 300, 40
_SAMPLE_SHARE, _LEAST_SECONDS = 0.08, 3.0  # of the budget, for one run on the sample

_MISTAKES = {
    "copy": "This changes a temporary copy, so it does nothing. Assign the result to the column, "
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


class Examiner:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._sound: set[str] = set()  # chains of code in which the sample showed no mistake
        self._faults: dict[str, Fault] = {}  # by path key
        self.wasted = 0.0  # seconds of the budget that went on plans that failed

    def examine(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Each draft with its fault, if it has one. Those that time left no room for are gone."""
        lab, start = self._lab, self._lab.budget.spent
        paths = [self.path(draft) for draft in drafts]
        faults = [
            draft.fault or _in_the_text(draft) or self._faults.get(path.key)
            for draft, path in zip(drafts, paths, strict=True)
        ]
        jobs = {
            at: job
            for at, path in enumerate(paths)
            if not faults[at] and lab.left > 0 and (job := self._job(drafts[at], path))
        }
        for at, ending in zip(jobs, lab.workers.run_all(jobs.values()), strict=True):
            if lab.left > 0:  # or a time-out is no fault of the plan
                faults[at] = self._on_the_sample(drafts[at], ending)
        unseen = [at for at, fault in enumerate(faults) if not fault]
        for at, fault in enumerate(faults):
            if fault and not drafts[at].fault:
                self._record(paths[at], fault)
        late = set()
        for at, outcome in zip(unseen, lab.trial([paths[at] for at in unseen]), strict=True):
            faults[at] = fault_of(outcome)
            if isinstance(outcome, Failed) and not faults[at]:
                late.add(at)
                lab.mark(drafts[at].plan, "skipped")
        if failed := [fault for fault in faults if fault]:
            hung = any(fault.advice == _ENDINGS["timeout"] for fault in failed)
            self.wasted += (lab.budget.spent - start) * (1 if hung else len(failed) / len(faults))
        return [replace(d, fault=faults[at]) for at, d in enumerate(drafts) if at not in late]

    def path(self, draft: Draft) -> PlanPath:
        """For a search space, one of its points stands for all."""
        for plan in draft.plans:
            self._lab.add(plan)
        path = self._lab.path_for(draft.plan)
        if draft.params is not None:
            return path.with_params(draft.params)
        try:
            tuning = read_tuning(path["tuning"])
        except ValueError:
            return path
        point = {
            name: choice["choices"][0] if "choices" in choice else choice["low"]
            for name, choice in tuning.space.items()
        }
        return path.with_params({**point, **tuning.trial}) if point else path

    def _job(self, draft: Draft, path: PlanPath) -> Job | None:
        suspects = [
            plan.module
            for at, plan in enumerate(draft.plans[:3])
            if at >= draft.start and plan.source == "llm" and _chain(draft, at) not in self._sound
        ]
        if not suspects:
            return None
        arguments = self._sample | {
            "recipe": self._lab.recipe(path),
            "suspects": suspects,
            "may_idle": [step for step, plan in path.steps.items() if plan.baseline],
        }
        seconds = min(self._lab.left, max(_LEAST_SECONDS, _SAMPLE_SHARE * self._lab.budget.seconds))
        return Job(
            "spio.validators.probes.mistakes:find_mistake", arguments, seconds, confined=True
        )

    def _on_the_sample(self, draft: Draft, ending: Done | Stopped) -> Fault | None:
        if isinstance(ending, Stopped):
            advice = _ENDINGS.get(ending.cause)
            return Fault(draft.suspect.module, advice, printed=ending.printed) if advice else None
        match ending.value:
            case [module, str(kind), str(detail)] if module in MODULES and kind in _MISTAKES:
                return Fault(module, _MISTAKES[kind], detail)
        self._sound.update(_chain(draft, at) for at in range(len(draft.plans)))
        return None

    def _record(self, path: PlanPath, fault: Fault) -> None:
        if fault.module != "tuning":  # which a path's key does not cover
            self._faults[path.key] = fault
        self._lab.journal.append(
            "failure",
            path=path.key,
            plans=path.ids,
            module=fault.module,
            cause=next((cause for cause in _ENDINGS if _ENDINGS[cause] == fault.advice), "error"),
            reason=str(fault),
        )

    @cached_property
    def _sample(self) -> dict[str, Any]:
        table, seed = self._lab.table, self._lab.settings.seed
        rows = np.random.default_rng(seed).permutation(sample(table.y, _ROWS + _HELD_ROWS, seed))
        cut = min(_HELD_ROWS, len(rows) // 4 + 1)
        part = table.take(np.sort(rows[cut:]))
        labels = Labels(part.y, part.weights, part.groups, part.times)
        return {"X": part.X, "labels": labels, "held": table.take(rows[:cut]).X}


def fault_of(outcome: Outcome) -> Fault | None:
    if not isinstance(outcome, Failed) or outcome.cause == "budget":
        return None
    if outcome.cause in _ENDINGS:
        return Fault(outcome.module, _ENDINGS[outcome.cause], printed=outcome.printed)
    return Fault(outcome.module, detail=outcome.reason, printed=outcome.printed)


def _chain(draft: Draft, at: int) -> str:
    return digest([plan.code for plan in draft.plans[: at + 1]])


def _in_the_text(draft: Draft) -> Fault | None:
    for plan in draft.plans[draft.start :]:
        if plan.source == "llm" and (advice := _misspelt(plan)):
            cut = "Your reply was cut off at its length limit, so write less. " * draft.cut_off
            return Fault(plan.module, cut + advice)
    return None


def _misspelt(plan: Plan) -> str | None:
    """What is quoted here is the LLM's own text."""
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
