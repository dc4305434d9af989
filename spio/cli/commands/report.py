"""`spio report`."""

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
    from spio.cli.explaining import report

    return report(overrides)
