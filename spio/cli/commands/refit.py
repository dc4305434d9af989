"""`spio refit`."""

from dataclasses import dataclass

from spio.api.refit import refit_settings
from spio.cli.commands.fit import fit_and_show
from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments
from spio.output.run_folder import Run
from spio.runtime.errors import InputError

HELP = """
usage: spio refit run=DIR data.path=FILE [out=DIR]

Trains a run's pipelines on other rows, with no search and no time limit, and saves a new run. It
is scored by cross-validation, and compared with the old model on rows that neither was trained on.

  run=DIR          the folder that `spio fit` wrote; it is left as it is
  data.path=FILE   all the labelled rows to learn from: newer ones, or old and new together
  out=DIR          runs/<name>-<time> unless set; it must be new or empty
  data.tables.NAME.path=FILE   each of the run's related tables, as it is now

Loading a run executes its code: use only runs that you trust.
"""


@dataclass
class RefitArguments(RunArguments):
    out: str | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, RefitArguments)
    if given.data.path is None:
        raise InputError("Which rows? Add data.path=FILE.")
    settings = refit_settings(Run.open(given.run, several=True), given.data, given.out)
    return fit_and_show(settings, retrain=True)
