"""`spio predict`."""

HELP = """
usage: spio predict run=DIR data.path=FILE [out=FILE] [proba=true]

Writes one row for each row of FILE, in the same order, as comma-separated UTF-8.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the rows; columns are found by name
  out=FILE         standard output unless set
  proba=false      true gives one column of probabilities per class, named by its label

Loading a run executes its code: use only runs that you trust.
"""


def run(overrides: list[str]) -> int:
    from spio.cli.applying import predict

    return predict(overrides)
