"""`spio explain`."""

HELP = """
usage: spio explain run=DIR [data.path=FILE] [row=N] [label=CLASS] [out=FILE.csv]

Shows which columns the model relies on; with row=N, why that row got its prediction.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the rows, with the target unless row= is set. By default, the training table
  row=N            explain this row, counted from 0 below the header
  label=CLASS      explain this class's probability, in place of the predicted class's
  out=FILE.csv     also write the whole table there

Loading a run executes its code: use only runs that you trust.
"""


def run(overrides: list[str]) -> int:
    from spio.cli.explaining import explain

    return explain(overrides)
