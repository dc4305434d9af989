"""`spio explain`."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from spio.api import example
from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, check_out, placed
from spio.core.settings import Settings
from spio.core.settings.data import RowsSettings, read_options
from spio.core.settings.keys import build
from spio.core.task import Table
from spio.data.prepare import related_sources
from spio.output.explain.importance import is_training_table, measure_importance, read_importance
from spio.output.explain.permutation import Importance, NotMeasured
from spio.output.explain.rows import explain_row
from spio.output.run_folder import Run
from spio.output.terminal import number, plain, table, warn
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.io.writing import write_table
from spio.runtime.phrases import counted
from spio.runtime.related.sources import Tables
from spio.runtime.storage import load_probe
from spio.workers.local import warm_up

HELP = """
usage: spio explain run=DIR [data.path=FILE] [row=N] [label=CLASS] [out=FILE.csv]

Shows which columns the model relies on; with row=N, why that row got its prediction.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the rows, with the target unless row= is set. By default, the training table
  row=N            explain this row, counted from 0 below the header
  label=CLASS      explain this class's probability, in place of the predicted class's
  out=FILE.csv     also write the whole table there
  data.tables.NAME.path=FILE   each related table that the model uses, as it is now

Loading a run executes its code: use only runs that you trust.
"""


_SHOWN = 20
_BAR = 24


@dataclass
class ExplainArguments(RunArguments):
    row: int | None = None
    label: str | None = None
    out: Path | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, ExplainArguments)
    stored = Run.open(given.run)
    if given.row is None and given.label is not None:
        raise InputError("label= goes with row=N. Add the row, or leave the label out.")
    check_out(given.out, given.data.path or _training_path(stored))
    try:
        frame = _importance(stored, given.data) if given.row is None else _reasons(stored, given)
    except NotMeasured as why:
        hint = " Give the rows as data.path=FILE." if given.data.path is None else ""
        raise InputError(f"Nothing can be explained: {why}.{hint}") from None
    if len(frame) > _SHOWN:
        print(f"  and {counted(len(frame) - _SHOWN, 'more column')}, which out=FILE.csv lists")
    if out := placed(given.out):
        write_table(frame, out)
    return 0


def _importance(run: Run, data: RowsSettings) -> pd.DataFrame:
    stored = read_importance(run.folder) if data.path is None else None
    importance = stored or measure(run, data)
    top = importance.table.dropna(subset="importance").head(_SHOWN)
    rows = [
        [_short(name), number(worse, 3), number(spread, 2), _bar(max(worse, 0), top["importance"])]
        for name, worse, spread in top.itertuples(index=False)
    ]
    print(f"How much worse {plain(run.summary['metric'])} gets when a column is shuffled")
    print(f"(on {plain(importance.where)})")
    print(table([["column", "importance", "+/-", ""], *rows]))
    return importance.table


def _reasons(run: Run, given: ExplainArguments) -> pd.DataFrame:
    assert given.row is not None
    warm_up()
    raw = _read(run, given.data)
    X, warnings = run.schema.conform(raw, _tables(run, given.data))
    _check_table(run, given.data, X, [*raw.warnings, *warnings])
    if not 0 <= given.row < len(X):
        raise InputError(f"There is no row {given.row}: {raw.name} has rows 0 to {len(X) - 1}.")
    background = load_probe(run.folder / "model")
    reasons = explain_row(run.model, run.schema, background, X.iloc[[given.row]], given.label)
    opening = f"Row {given.row}: {run.schema.target} is predicted to be"
    if reasons.label is not None:
        opening += f" {reasons.prediction}. The probability of {reasons.label} is"
    averaged = f"against {number(reasons.average)} for an average row."
    print(plain(f"{opening} {number(reasons.value)}, {averaged}"))
    top = reasons.table.head(_SHOWN)
    rows = [
        [_short(name), _short(cell), _signed(effect), _bar(effect, top["effect"])]
        for name, cell, effect in top.itertuples(index=False)
    ]
    print(table([["column", "value", "effect", ""], *rows]))
    return reasons.table


def measure(run: Run, data: RowsSettings) -> Importance:
    warm_up()
    raw = _read(run, data)
    rows = run.schema.labelled(raw, _tables(run, data))
    _check_table(run, data, rows.X, [*raw.warnings, *rows.warnings])
    labelled = Table(rows.X, rows.y, rows.rows, rows.weights, rows.groups, rows.times)
    return measure_importance(run, labelled, Path(raw.name).name)


def _training_path(run: Run) -> str:
    return run.config["data"]["path"] or str(example.PATH)


def _tables(run: Run, data: RowsSettings) -> Tables:
    """The training table goes with the related tables of that time."""
    then = {} if data.path else build(Settings, run.config).data.tables
    return related_sources(then | data.tables)


def _read(run: Run, data: RowsSettings) -> RawTable:
    """The file that was named, or else the training table, read as it was then."""
    if data.path is not None:
        return run.schema.read(Path(data.path).expanduser(), read_options(data))
    settings = run.config["data"]
    if settings["path"] is None and run.schema.target != example.TARGET:
        raise NotMeasured("the run was not fitted on a file")
    then = replace(
        data, **{key: settings.get(key) for key, value in vars(data).items() if value is None}
    )
    try:
        raw = run.schema.read(Path(_training_path(run)).expanduser(), read_options(then))
        replace(run.schema, related={}).labelled(raw)
    except InputError as error:
        raise NotMeasured(f"the training table cannot be read ({str(error).rstrip('.')})") from None
    return raw


def _check_table(run: Run, data: RowsSettings, X: pd.DataFrame, warnings: list[str]) -> None:
    if data.path is not None:
        warn(*warnings)
    elif not is_training_table(run, X):
        raise NotMeasured(f"{_training_path(run)} is not the table that the run was fitted on")


def _short(cell: object) -> str:
    text = "(blank)" if cell is None else f"{cell:.10g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= 32 else text[:29] + "..."


def _signed(value: float) -> str:
    return "+" * (value >= 0) + number(value, 3)


def _bar(value: float, among: pd.Series) -> str:
    return ("+" if value > 0 else "-") * round(_BAR * abs(value) / (among.abs().max() or 1.0))
