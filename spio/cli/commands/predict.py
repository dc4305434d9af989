"""`spio predict`."""

from dataclasses import dataclass, field
from pathlib import Path

from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, opened, placed
from spio.core.settings.data import read_options
from spio.harness import predicting
from spio.output.terminal import warn
from spio.runtime.predictor import Asked, Predictor, Predictors

HELP = """
usage: spio predict run=DIR data.path=FILE [out=FILE] [KEY=VALUE ...]

Writes one row for each row of FILE, in the same order. CSV and Parquet are read a batch at a time.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the rows; columns are found by name
  out=FILE         CSV, or Parquet if it ends in .parquet; standard output unless set
  keep=A,B         columns of FILE to copy into the output, such as an id
  proba=false      true gives one column of probabilities per class, named by its label
  threshold=P      decide for the positive class from this probability; see `spio threshold`
  interval=0.9     add `lower` and `upper`, which hold the truth in this share of the rows
  data.tables.NAME.path=FILE   each related table that the model uses, as it is now

Loading a run executes its code: use only runs that you trust.
"""


@dataclass
class PredictArguments(RunArguments):
    out: Path | None = None
    keep: list[str] = field(default_factory=list)
    proba: bool = False
    threshold: float | None = None
    interval: float | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, PredictArguments)
    stored, path = opened(given, given.out)
    each = [
        Predictor(part.model, part.schema, None if given.interval is None else part.intervals)
        for part in stored.parts
    ]
    asked = Asked(given.proba, given.threshold, given.interval)
    reading = given.keep, read_options(given.data), given.tables
    Predictors(each, predicting.predict).write(path, placed(given.out), asked, warn, *reading)
    return 0
