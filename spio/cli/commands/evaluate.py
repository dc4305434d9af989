"""`spio evaluate`."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, placed, run_and_rows
from spio.core.settings.data import RowsSettings
from spio.data.target import class_number
from spio.harness import predicting
from spio.harness.metrics import METRICS, Metric, get_metric
from spio.output.decisions import Decisions, in_words, never_predicted, threshold_of
from spio.output.run_folder import Run
from spio.output.terminal import number, plain, table, warn
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.phrases import quoted
from spio.runtime.predictor import check_threshold
from spio.runtime.schema import Labelled

HELP = """
usage: spio evaluate run=DIR data.path=FILE [metric=NAME] [out=FILE.json]

Scores a model on labelled rows: by the run's metric first, then by the others that suit the task.
For classes, also gives the threshold in use, precision, recall and calibration.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   rows with the target column; those without a target are left out
  metric=NAME      score by this metric alone
  threshold=P      decide for the positive class from this probability, in place of the run's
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
    threshold: float | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, EvaluateArguments)
    stored, raw = run_and_rows(given, given.out)
    if given.threshold is not None:
        check_threshold(given.threshold, {part.schema.kind for part in stored.parts})
    parts = stored.parts
    if parts[1:] and (named := METRICS.get(given.metric or "")):
        parts = [part for part in parts if part.schema.kind in named.kinds] or parts
    rows = [part.schema.labelled(raw, given.tables) for part in parts]
    warn(*raw.warnings, *(text for labelled in rows for text in labelled.warnings))
    found = {
        part.schema.target: _evaluate(part, labelled, given, raw.name, part is not stored)
        for part, labelled in zip(parts, rows, strict=True)
    }
    if out := placed(given.out):
        facts = {"targets": found} if stored.parts[1:] else found[stored.schema.target]
        write_atomically(out, json.dumps(facts, indent=2) + "\n")
    return 0


def _evaluate(
    run: Run, rows: Labelled, given: EvaluateArguments, file: str, several: bool
) -> dict[str, Any]:
    first = get_metric(given.metric or run.summary["metric"], run.schema.kind)
    if given.metric:
        first.check_target(rows.y)
    metrics = [first] if given.metric else _suitable(first, run.schema.kind, rows.y)
    predictions, factors = predicting.predict(run.model, rows.X), run.model.class_factors
    y, classes = rows.y, run.schema.classes
    label = given.data.positive if len(classes) == 2 or not several else None
    if label is not None and class_number(classes, label) == 0:
        y, predictions, classes = 1 - y, predictions[:, ::-1], classes[::-1]
        factors = factors and factors[::-1]
    if error := first.error(y, predictions, rows.weights):
        raise InputError(error)
    threshold = given.threshold if len(classes) == 2 else None
    decided = replace(run.model, class_factors=factors).decide(predictions, threshold)
    scores = {
        m.name: m.score(y, decided if m.needs_labels else predictions, rows.weights)
        for m in metrics
    }
    weighted = "" if rows.weights is None else " weighted"
    positive = f", with {quoted(classes[1])} as the positive class" if len(classes) == 2 else ""
    of = f" for {quoted(run.schema.target)}" * several
    print(plain(f"Scores{of} on {len(y):,}{weighted} rows of {file}{positive}"))
    print(table([[m.name, number(scores[m.name]), _direction(m)] for m in metrics]))
    known = {name: score if math.isfinite(score) else None for name, score in scores.items()}
    if not classes:
        return {"rows": len(y), "scores": known}
    weights = np.ones(len(y)) if rows.weights is None else rows.weights
    threshold = threshold_of(factors, classes) if threshold is None else threshold
    facts = Decisions(classes, y, decided, predictions, weights).facts(threshold)
    print("\n".join(map(plain, in_words(facts, classes))))
    warn(*never_predicted(facts))
    return {"rows": len(y), "scores": known, **facts}


def _suitable(first: Metric, kind: str, y: np.ndarray) -> list[Metric]:
    others = [metric for metric in METRICS.values() if kind in metric.kinds and metric != first]
    return [first, *(metric for metric in others if metric.name != "rmsle" or y.min() >= 0)]


def _direction(metric: Metric) -> str:
    return f"{'higher' if metric.higher_is_better else 'lower'} is better"
