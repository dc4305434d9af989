"""`spio evaluate`."""

HELP = """
usage: spio evaluate run=DIR data.path=FILE [metric=NAME] [out=FILE.json]

Scores a model on labelled rows: by the run's metric first, then by the others that suit the task.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   rows with the target column; those without a target are left out
  metric=NAME      score by this metric alone
  out=FILE.json    also write the scores there

Loading a run executes its code: use only runs that you trust.
"""


def run(overrides: list[str]) -> int:
    from spio.cli.applying import evaluate

    return evaluate(overrides)
