"""Explanations on rows that the caller brings."""

import html
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from spio.harness.metrics import get_metric
from spio.output.explain.permutation import LONGEST, NotMeasured, permutation_importance
from spio.output.explain.shapley import shapley
from spio.runtime.errors import InputError, PlanError
from spio.runtime.model import Model
from spio.runtime.phrases import did_you_mean
from spio.runtime.pipeline import Labels, owners
from spio.runtime.related.declaration import name_of
from spio.runtime.related.sources import Tables
from spio.runtime.schema import Schema
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor


@dataclass(frozen=True)
class Reasons:
    """Why one row got its prediction. `average` plus the table's effects is `value`."""

    prediction: str | float  # the label, or the number
    label: str | None  # the class whose probability is explained; None in regression
    value: float  # that probability, or the predicted number
    average: float  # the same, averaged over some training rows
    table: pd.DataFrame  # column, value, effect; the largest effect first

    def _repr_html_(self) -> str:
        opening = "The prediction is"
        if self.label is not None:
            opening += f" {self.prediction}. The probability of {self.label} is"
        words = f"{opening} {self.value:,.6g}, against {self.average:,.6g} for an average row."
        top = self.table.head(20).fillna({"value": "(blank)"})
        top["value"] = top["value"].map(lambda cell: str(cell)[:80])
        table = top.to_html(index=False, formatters={"effect": "{:+,.4g}".format})
        return f"<p>{html.escape(words)}</p>{table}"


def importance_on(
    model: Model,
    schema: Schema,
    metric: str,
    table: str | Path | pd.DataFrame,
    seed: int = 0,
    tables: Tables | None = None,
) -> pd.DataFrame:
    """Permutation importance on labelled rows: column, importance and spread, largest first."""
    rows, scorer = schema.labelled(schema.read(table), tables), get_metric(metric, schema.kind)
    labels, threads = Labels(rows.y, rows.weights), joblib.cpu_count()
    try:
        return permutation_importance(
            model, rows.X, labels, scorer, seed=seed, threads=threads, where="rows"
        ).table
    except NotMeasured as why:
        raise InputError(f"Importance cannot be measured: {why}.") from None


def explain_row(
    model: Model,
    schema: Schema,
    background: pd.DataFrame,
    row: pd.DataFrame,
    label: object = None,
) -> Reasons:
    """`row` has one row, conformed by the schema as the training rows in `background` are.

    The class explained is `label`, or else the predicted one.
    """
    if len(row) != 1:
        raise InputError(f"One row is explained at a time, and {len(row):,} were given.")
    arguments = {
        "model": model,
        "row": model.embedded(row),
        "background": model.embedded(background),
    }
    arguments["number"] = _class_number(schema, label)
    job = Job(f"{__name__}:_shares", arguments, LONGEST, confined=model.generated)
    with LocalExecutor(1) as workers:
        ending = workers.run(job)
    if isinstance(ending, Stopped):
        raise PlanError(ending.step or "model_selection", ending.reason)
    found, row = ending.value, row.iloc[:, np.unique(owners(row.columns))]
    cells = pd.Series(
        [_cell(row[name].iloc[0], schema.kinds.get(name, "text")) for name in row.columns],
        dtype=object,
    )
    table = pd.DataFrame(
        {"column": row.columns.map(name_of), "value": cells, "effect": found["effects"] + 0.0}
    )
    table = table.sort_values("effect", key=lambda e: -e.abs(), kind="stable", ignore_index=True)
    if schema.kind == "regression":
        return Reasons(found["value"], None, found["value"], found["average"], table)
    decided, explained = (schema.classes[int(found[key])] for key in ("decided", "number"))
    return Reasons(decided, explained, found["value"], found["average"], table)


def _class_number(schema: Schema, label: object) -> int | None:
    if label is None:
        return None
    if schema.kind == "regression":
        raise InputError("label picks a class, and this model predicts a number. Leave it out.")
    if str(label) not in schema.classes:
        hint = did_you_mean(str(label), schema.classes)
        known = ", ".join(schema.classes[:20]) + ", ..." * (len(schema.classes) > 20)
        raise InputError(f"The model has no class '{label}'.{hint} Its classes are: {known}.")
    return list(schema.classes).index(str(label))


def _cell(value: object, kind: str) -> object:
    if pd.isna(value):
        return None
    if kind == "boolean":
        return bool(value)
    return value.item() if isinstance(value, np.generic) else value


def _shares(
    model: Model, row: pd.DataFrame, background: pd.DataFrame, number: int | None
) -> dict[str, object]:
    """Runs in a worker."""
    own = model.predict(row)
    decided = model.decide(own)[0].item()
    if own.ndim == 2 and number is None:
        number = decided

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return model.predict(rows) if number is None else model.predict(rows)[:, number]

    shares = shapley(predict, row, background, seed=0)
    return {
        "decided": decided,
        "number": number,
        "value": float(own[0] if number is None else own[0, number]),
        "average": shares.average,
        "effects": shares.effects,
    }
