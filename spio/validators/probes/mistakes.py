"""A worker's job: runs plans on a sample, to find the mistakes that raise no error.

A plan that does raise is left to its trial on a whole fold, since a sample breaks honest code too.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.encoding import original_names
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import (
    Labels,
    Originals,
    Prefix,
    Recipe,
    apply_model,
    apply_step,
    blame,
    fit_model,
    fit_prefix,
    split_originals,
)
from spio.runtime.plans import load_plan, module_name
from spio.validators.probes.batches import step_batch_dependence

Mistake = tuple[str, str]  # its kind, and the particulars
_NAMED = 8


def find_mistake(
    recipe: Recipe,
    X: pd.DataFrame,
    labels: Labels,
    held: pd.DataFrame,
    suspects: list[str],
    may_idle: list[str],
) -> list[str] | None:
    """The step, kind and particulars of the first mistake in the `suspects` steps."""
    with suppress(PlanError):
        for step in (*recipe.transformers, "model_selection"):
            with blame(step):
                load_plan(recipe.code[step])  # first, for it may switch warnings off
        with warnings.catch_warnings(record=True, action="always") as caught:
            prefix, frames = fit_prefix(recipe, X, labels)
        (X, cells), (held, held_cells) = (split_originals(prefix, rows) for rows in (X, held))
        for step in recipe.transformers:
            output, code = frames[step], recipe.code[step]
            if step in suspects:
                if found := (
                    _assignment_to_a_copy(caught, code)
                    or _batch_columns(prefix, step, held, held_cells, output)
                    or _lost_columns(prefix, step, X, cells, code)
                ):
                    return [step, *found]
                if problem := step_batch_dependence(prefix, step, held, held_cells, output, 2):
                    return [step, "batch", problem]
                if step not in ("preprocessing", *may_idle) and output.equals(X):
                    return [step, "idle", ""]
            X, held = output, apply_step(prefix, step, held, held_cells)
        if "model_selection" in suspects and (
            found := _unread_features(recipe, prefix, frames["encoded"], labels)
        ):
            return ["model_selection", *found]
    return None


def _assignment_to_a_copy(caught: list[warnings.WarningMessage], code: str) -> Mistake | None:
    lines, file = code.split("\n"), f"<{module_name(code)}>"
    numbers = {
        warning.lineno
        for warning in caught
        # Under pandas 2 it is a plain FutureWarning.
        if "chained assignment" in str(warning.message) and warning.filename == file
    }
    quoted = [f"line {number}: {lines[number - 1].strip()}" for number in sorted(numbers)]
    return ("copy", "\n".join(quoted[:_NAMED])) if quoted else None


def _batch_columns(
    prefix: Prefix, step: str, held: pd.DataFrame, cells: Originals, output: pd.DataFrame
) -> Mistake | None:
    for count in (len(held), 1):
        first = {name: texts[:count] for name, texts in cells.items()}
        try:
            columns = apply_step(prefix, step, held.iloc[:count], first).columns
        except PlanError:
            return None  # `batch_dependence` tells a failure on one row from one on all
        if odd := sorted(map(str, set(columns) ^ set(output.columns))):
            return "columns", repr(odd[:_NAMED])
    return None


def _lost_columns(
    prefix: Prefix, step: str, X: pd.DataFrame, cells: Originals, code: str
) -> Mistake | None:
    """New columns are lost if the output stays the same when they are all turned upside down."""
    usual = apply_step(prefix, step, X, cells)
    with _reversing_new_columns(f"<{module_name(code)}>", set(X.columns)) as made:
        try:
            changed = apply_step(prefix, step, X, cells)
        except PlanError:
            return None
    return ("lost", repr(list(made)[:_NAMED])) if made and changed.equals(usual) else None


@contextmanager
def _reversing_new_columns(file: str, given: set[Any]) -> Iterator[dict[str, None]]:
    """Gives the names of those that the code in `file` made, and did not go on to drop."""
    made: dict[str, None] = {}
    frame: Any = pd.DataFrame
    assign, drop = frame.__setitem__, frame.drop

    def assigning(self: pd.DataFrame, key: Any, value: Any) -> None:
        new = isinstance(key, str) and key not in given and key not in self.columns
        assign(self, key, value)
        caller = sys._getframe(1)
        caller = caller.f_back or caller if caller.f_code.co_name == "assign" else caller
        if new and caller.f_code.co_filename == file:
            upside_down = self[key].iloc[::-1].set_axis(self.index)
            if not upside_down.equals(self[key]):
                assign(self, key, upside_down)
                made[key] = None

    def dropping(self: pd.DataFrame, *arguments: Any, **options: Any) -> Any:
        before = list(self.columns)
        result = drop(self, *arguments, **options)
        if sys._getframe(1).f_code.co_filename == file:
            for name in set(before) - set((self if result is None else result).columns):
                made.pop(name, None)
        return result

    frame.__setitem__, frame.drop = assigning, dropping
    try:
        yield made
    finally:
        frame.__setitem__, frame.drop = assign, drop


def _unread_features(
    recipe: Recipe, prefix: Prefix, X: pd.DataFrame, labels: Labels
) -> Mistake | None:
    """A model that predicts the same without the engineered columns has never been given them."""
    names = dict(zip(X.columns, original_names(prefix["encoding"]), strict=True))
    new = [safe for safe, name in names.items() if name not in recipe.columns]
    quick = getattr(load_plan(recipe.code["model_selection"]), "QUICK", {})
    recipe = replace(recipe, params={**recipe.params, **quick})
    model = fit_model(recipe, prefix, X.copy(), labels)
    if model["estimator"] is None or not X[new].select_dtypes("number").shape[1]:
        return None
    without = apply_model(recipe, prefix, model, X.drop(columns=new))
    same = np.array_equal(without, apply_model(recipe, prefix, model, X))
    return ("unread", repr(new[:_NAMED])) if same else None
