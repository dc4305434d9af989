"""The work of `spio predict` and `spio evaluate`."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spio.cli.config import parse
from spio.cli.terminal import number, plain, table, warn
from spio.core.settings.data import ReadSettings
from spio.data.prepare import read_options
from spio.harness import predicting
from spio.harness.metrics import METRICS, Metric, get_metric
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.io.writing import write_csv
from spio.workers.local import warm_up


@dataclass
class _Arguments:
    run: Path
    data: ReadSettings = field(default_factory=ReadSettings)
    out: Path | None = None


@dataclass
class _PredictArguments(_Arguments):
    proba: bool = False


@dataclass
class _EvaluateArguments(_Arguments):
    metric: str | None = None


def predict(overrides: list[str]) -> int:
    given = parse(overrides, _PredictArguments)
    run, raw = _open(given)
    if given.proba and run.schema.kind == "regression":
        raise InputError(
            "proba=true needs classes, and this model predicts a number. Leave it out."
        )
    X, warnings = run.schema.conform(raw)
    _show([*raw.warnings, *warnings])
    predictions = predicting.predict(run.model, X)
    frame = run.schema.predictions_frame(predictions, run.model.decide(predictions), given.proba)
    write_csv(frame, _placed(given.out))
    return 0


def evaluate(overrides: list[str]) -> int:
    given = parse(overrides, _EvaluateArguments)
    run, raw = _open(given)
    first = get_metric(given.metric or run.summary["metric"], run.schema.kind)
    rows = run.schema.labelled(raw)
    _show([*raw.warnings, *rows.warnings])
    if given.metric:
        first.check_target(rows.y)
    metrics = [first] if given.metric else _suitable(first, run.schema.kind, rows.y)
    predictions, factors = predicting.predict(run.model, rows.X), run.model.class_factors
    scores = {m.name: m.score(rows.y, predictions, rows.weights, factors) for m in metrics}
    weighted = "" if rows.weights is None else " weighted"
    print(plain(f"Scores on {len(rows.y):,}{weighted} rows of {raw.name}"))
    print(table([[m.name, number(scores[m.name]), _direction(m)] for m in metrics]))
    if out := _placed(given.out):
        known = {name: score if math.isfinite(score) else None for name, score in scores.items()}
        write_atomically(out, json.dumps({"rows": len(rows.y), "scores": known}, indent=2) + "\n")
    return 0


def _open(given: _Arguments) -> tuple[Run, RawTable]:
    if given.data.path is None:
        raise InputError("Which rows? Add data.path=FILE.")
    source, out = Path(given.data.path).expanduser(), given.out and given.out.expanduser()
    if out and out.is_dir():
        raise InputError(f"out={out} is a folder. Name a file.")
    if out and out.is_file() and source.is_file() and out.samefile(source):
        raise InputError(f"out={out} would overwrite the rows. Name another file.")
    run = Run.open(given.run)
    if run.model.generated:
        warm_up()  # its code runs in a worker, whose libraries can load while the rows are read
    if not run.summary["finished"]:
        warn(f"The run in {run.folder} is unfinished: this is its best model so far.")
    return run, run.schema.read(source, read_options(given.data))


def _placed(out: Path | None) -> Path | None:
    if out is not None:
        out = out.expanduser()
        out.parent.mkdir(parents=True, exist_ok=True)
    return out


def _suitable(first: Metric, kind: str, y: np.ndarray) -> list[Metric]:
    others = [metric for metric in METRICS.values() if kind in metric.kinds and metric != first]
    return [first, *(metric for metric in others if metric.name != "rmsle" or y.min() >= 0)]


def _direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_is_better else 'lower'} is better"


def _show(warnings: Iterable[str]) -> None:
    for text in dict.fromkeys(warnings):
        warn(text)
