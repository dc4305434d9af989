"""`spio predict`."""

from dataclasses import dataclass
from pathlib import Path

from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, placed, run_and_rows
from spio.cli.terminal import warn
from spio.harness import predicting
from spio.runtime.errors import InputError
from spio.runtime.io.writing import write_table

HELP = """
usage: spio predict run=DIR data.path=FILE [out=FILE] [proba=true]

Writes one row for each row of FILE, in the same order.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the rows; columns are found by name
  out=FILE         CSV, or Parquet if it ends in .parquet; standard output unless set
  proba=false      true gives one column of probabilities per class, named by its label
  data.tables.NAME.path=FILE   each related table that the model uses, as it is now

Loading a run executes its code: use only runs that you trust.
"""


@dataclass
class PredictArguments(RunArguments):
    out: Path | None = None
    proba: bool = False


def run(overrides: list[str]) -> int:
    given = parse(overrides, PredictArguments)
    stored, raw = run_and_rows(given, given.out)
    if given.proba and stored.schema.kind == "regression":
        raise InputError(
            "proba=true needs classes, and this model predicts a number. Leave it out."
        )
    X, warnings = stored.schema.conform(raw, given.tables)
    warn(*raw.warnings, *warnings)
    predictions = predicting.predict(stored.model, X)
    frame = stored.schema.predictions_frame(
        predictions, stored.model.decide(predictions), given.proba
    )
    write_table(frame, placed(given.out))
    return 0
