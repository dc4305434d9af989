"""`spio report`."""

from spio.cli.commands.explain import measure
from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments
from spio.output.explain.importance import write_importance
from spio.output.explain.permutation import NotMeasured
from spio.output.report import write_report
from spio.output.run_folder import Run
from spio.output.terminal import plain, warn
from spio.runtime.errors import InputError

HELP = """
usage: spio report run=DIR [data.path=FILE]

Writes DIR/report.html again, with the parts that `fit` had no time for: importance on more rows,
and syntax colours for every plan.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   labelled rows to measure importance on: new ones, or the training table if it
                   has moved. By default, the table that the run was fitted on

Loading a run executes its code: use only runs that you trust.
"""


def run(overrides: list[str]) -> int:
    given = parse(overrides, RunArguments)
    stored, why = Run.open(given.run, several=True), ""
    try:
        for part in stored.parts:
            write_importance(part.folder, measure(part, given.data))
    except NotMeasured as error:
        why = str(error)
        if given.data.path is not None:
            raise InputError(f"Importance cannot be measured: {why}.") from None
        warn(f"Importance was not measured again: {why}. Give labelled rows as data.path=FILE.")
    print(plain(write_report(stored, unmeasured=why)))
    return 0
