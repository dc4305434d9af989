"""`spio evaluate`."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, placed, run_and_rows
from spio.cli.terminal import number, plain, table, warn
from spio.core.settings.data import RowsSettings
from spio.data.target import class_number
from spio.harness import predicting
from spio.harness.metrics import METRICS, Metric, get_metric
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.phrases import quoted

HELP = """
usage: spio evaluate run=DIR data.path=FILE [metric=NAME] [out=FILE.json]

Scores a model on labelled rows: by the run's metric first, then by the others that suit the task.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   rows with the target column; those without a target are left out
  metric=NAME      score by this metric alone
  data.positive=A  take this class for the positive one, in place of the run's
  out=FILE.json    also write the scores there
  data.tables.NAME.path=FILE   each related table that the model uses, as it is now

Loading a run executes its code: use only runs that you trust.
"""


@dataclass
class LabelledFile(RowsSettings):
    positive: str | None = None


@dataclass
class EvaluateArguments(RunArguments):
    data: LabelledFile = field(default_factory=LabelledFile)
    out: Path | None = None
    metric: str | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, EvaluateArguments)
    stored, raw = run_and_rows(given, given.out)
    first = get_metric(given.metric or stored.summary["metric"], stored.schema.kind)
    rows = stored.schema.labelled(raw, given.tables)
    warn(*raw.warnings, *rows.warnings)
    if given.metric:
        first.check_target(rows.y)
    metrics = [first] if given.metric else _suitable(first, stored.schema.kind, rows.y)
    predictions, factors = predicting.predict(stored.model, rows.X), stored.model.class_factors
    y, classes = rows.y, stored.schema.classes
    if given.data.positive is not None and class_number(classes, given.data.positive) == 0:
        y, predictions, classes = 1 - y, predictions[:, ::-1], classes[::-1]
        factors = factors and factors[::-1]
    if error := first.error(y, predictions, rows.weights):
        raise InputError(error)
    scores = {m.name: m.score(y, predictions, rows.weights, factors) for m in metrics}
    weighted = "" if rows.weights is None else " weighted"
    positive = f", with {quoted(classes[1])} as the positive class" if len(classes) == 2 else ""
    print(plain(f"Scores on {len(y):,}{weighted} rows of {raw.name}{positive}"))
    print(table([[m.name, number(scores[m.name]), _direction(m)] for m in metrics]))
    if out := placed(given.out):
        known = {name: score if math.isfinite(score) else None for name, score in scores.items()}
        write_atomically(out, json.dumps({"rows": len(rows.y), "scores": known}, indent=2) + "\n")
    return 0


def _suitable(first: Metric, kind: str, y: np.ndarray) -> list[Metric]:
    others = [metric for metric in METRICS.values() if kind in metric.kinds and metric != first]
    return [first, *(metric for metric in others if metric.name != "rmsle" or y.min() >= 0)]


def _direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_is_better else 'lower'} is better"
