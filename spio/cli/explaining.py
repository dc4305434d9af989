"""The work of `spio report` and `spio explain`."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from spio.api import example
from spio.cli.config import parse
from spio.cli.terminal import number, plain, table, warn
from spio.core.settings.data import ReadSettings
from spio.core.task import Table
from spio.data.prepare import read_options
from spio.output.explain.measuring import is_training_table, measure_importance
from spio.output.explain.permutation import Importance, NotMeasured
from spio.output.explain.rows import explain_row
from spio.output.explain.stored import read_importance, write_importance
from spio.output.report import write_report
from spio.output.run_folder import Run
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.io.writing import write_csv
from spio.runtime.storage import load_probe
from spio.workers.local import warm_up

_SHOWN = 20
_BAR = 24


@dataclass
class _ReportArguments:
    run: Path
    data: ReadSettings = field(default_factory=ReadSettings)


@dataclass
class _ExplainArguments(_ReportArguments):
    row: int | None = None
    label: str | None = None
    out: Path | None = None


def report(overrides: list[str]) -> int:
    given = parse(overrides, _ReportArguments)
    run, why = Run.open(given.run), ""
    try:
        write_importance(run.folder, _measure(run, given.data))
    except NotMeasured as error:
        why = str(error)
        if given.data.path is not None:
            raise InputError(f"Importance cannot be measured: {why}.") from None
        warn(f"Importance was not measured again: {why}. Give labelled rows as data.path=FILE.")
    print(plain(write_report(run, unmeasured=why)))
    return 0


def explain(overrides: list[str]) -> int:
    given = parse(overrides, _ExplainArguments)
    run = Run.open(given.run)
    if given.row is None and given.label is not None:
        raise InputError("label= goes with row=N. Add the row, or leave the label out.")
    out = given.out.expanduser() if given.out else None
    source = Path(given.data.path or _training_path(run)).expanduser()
    if out is not None and out.resolve() == source.resolve():
        raise InputError(f"out={out} would overwrite the rows. Name another file.")
    try:
        frame = _importance(run, given.data) if given.row is None else _reasons(run, given)
    except NotMeasured as why:
        hint = " Give the rows as data.path=FILE." if given.data.path is None else ""
        raise InputError(f"Nothing can be explained: {why}.{hint}") from None
    if len(frame) > _SHOWN:
        print(f"  and {len(frame) - _SHOWN:,} more columns, which out=FILE.csv lists")
    if out is not None:
        write_csv(frame, out)
    return 0


def _importance(run: Run, data: ReadSettings) -> pd.DataFrame:
    stored = read_importance(run.folder) if data.path is None else None
    importance = stored or _measure(run, data)
    top = importance.table.dropna(subset="importance").head(_SHOWN)
    rows = [
        [_short(name), number(worse, 3), number(spread, 2), _bar(max(worse, 0), top["importance"])]
        for name, worse, spread in top.itertuples(index=False)
    ]
    print(f"How much worse {plain(run.summary['metric'])} gets when a column is shuffled")
    print(f"(on {plain(importance.where)})")
    print(table([["column", "importance", "+/-", ""], *rows]))
    return importance.table


def _reasons(run: Run, given: _ExplainArguments) -> pd.DataFrame:
    assert given.row is not None
    warm_up()
    raw = _read(run, given.data)
    X, warnings = run.schema.conform(raw)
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


def _measure(run: Run, data: ReadSettings) -> Importance:
    warm_up()
    raw = _read(run, data)
    rows = run.schema.labelled(raw)
    _check_table(run, data, rows.X, [*raw.warnings, *rows.warnings])
    labelled = Table(rows.X, rows.y, rows.rows, rows.weights, rows.groups, rows.times)
    return measure_importance(run, labelled, Path(raw.name).name)


def _training_path(run: Run) -> str:
    return run.config["data"]["path"] or str(example.PATH)


def _read(run: Run, data: ReadSettings) -> RawTable:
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
        run.schema.labelled(raw)
    except InputError as error:
        raise NotMeasured(f"the training table cannot be read ({str(error).rstrip('.')})") from None
    return raw


def _check_table(run: Run, data: ReadSettings, X: pd.DataFrame, warnings: list[str]) -> None:
    if data.path is not None:
        for text in warnings:
            warn(text)
    elif not is_training_table(run, X):
        raise NotMeasured(f"{_training_path(run)} is not the table that the run was fitted on")


def _short(cell: object) -> str:
    text = "(blank)" if cell is None else f"{cell:.10g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= 32 else text[:29] + "..."


def _signed(value: float) -> str:
    return "+" * (value >= 0) + number(value, 3)


def _bar(value: float, among: pd.Series) -> str:
    return ("+" if value > 0 else "-") * round(_BAR * abs(value) / (among.abs().max() or 1.0))
