"""`spio export`."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from spio.cli.config import parse
from spio.core.settings.limits import one_of
from spio.output.export.delivery import export, export_to_branch
from spio.output.export.mlflow_model import write_mlflow_model
from spio.output.run_folder import Run
from spio.output.terminal import plain, warn
from spio.runtime.errors import InputError

HELP = """
usage: spio export run=DIR out=DIR [format=mlflow]
       spio export run=DIR repo=PATH [out=DIR] [branch=NAME]

Writes a run as a folder that works without spio: pipeline.py, the plans, the fitted model, pinned
requirements, a README and tests. It holds up to 64 training rows, for those tests.

  run=DIR       the folder that `spio fit` wrote
  out=DIR       a new or empty folder. Inside repo=, it is the export's place on the branch, and
                is not written to the working tree (default: models/<run's name>)
  format=NAME   folder, or mlflow for a model that `mlflow models serve` serves
  repo=PATH     commit the export on a new branch of this git repository, with a pull-request
                description. Its working tree and current branch stay as they are; nothing is pushed
  branch=NAME   the new branch (default: spio/<run's name>)
"""


@dataclass
class ExportArguments:
    run: Path
    out: Path | None = None
    repo: Path | None = None
    branch: str | None = None
    format: str = "folder"


def run(overrides: list[str]) -> int:
    given = parse(overrides, ExportArguments)
    out = given.out.expanduser() if given.out else None
    one_of("format", given.format, ["folder", "mlflow"])
    if given.repo is not None and given.format == "mlflow":
        raise InputError("format=mlflow writes a folder, not a branch. Leave out repo=.")
    if given.repo is not None:
        done = export_to_branch(
            Run.open(given.run, several=True), given.repo.expanduser(), out, given.branch
        )
        warnings, git = done.warnings, ["git", "-C", str(done.root)]
        lines = [
            *([f"Exported to {done.written}"] if done.written else []),
            f"Committed {done.place} on the new branch {done.branch}. Nothing was pushed.",
            "The commit's message is the pull request's description. To read it, and to push:",
            "  " + shlex.join([*git, "show", "--stat", done.branch]),
            "  " + shlex.join([*git, "push", "origin", done.branch]),
        ]
    elif given.branch is not None:
        raise InputError("branch= names a branch of repo=. Add repo=PATH, or leave it out.")
    elif out is None:
        raise InputError("Say where the export goes: add out=DIR, or repo=PATH for a git branch.")
    elif given.format == "mlflow":
        warnings = export(Run.open(given.run, several=True), out, write_mlflow_model)
        serve = shlex.join(["mlflow", "models", "serve", "-m", str(out), "--env-manager", "local"])
        lines = [f"Exported to {out}. Next:", f"  {serve}"]
    else:
        warnings = export(Run.open(given.run, several=True), out)
        lines = [
            f"Exported to {out}. Next:",
            "  " + shlex.join(["cd", str(out)]),
            "  pip install -r requirements.txt",
            "  python pipeline.py predict IN.csv OUT.csv",
        ]
    warn(*warnings)
    print("\n".join(map(plain, lines)))
    print("The export holds up to 64 training rows, for its tests.")
    return 0
