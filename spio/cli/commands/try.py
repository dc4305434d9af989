"""`spio try`."""

import json
import math
from typing import TYPE_CHECKING

from spio.output.terminal import number, plain, table

if TYPE_CHECKING:
    from spio.api.trial import Trial

HELP = """
usage: spio try run=DIR plan=FILE [module=feature_engineering] [out=FILE.json]

Measures one plan of yours on the run's best pipeline and its folds, and puts it through the leak
gate. Nothing is searched, and the run is left as it is.

  run=DIR          the folder that `spio fit` wrote
  plan=FILE        defines build(task); docs/plans.md has the contract
  module=NAME      feature_engineering adds the plan to the features; preprocessing,
                   model_selection and tuning put it in place of the pipeline's own
  folds=N          by default, as many as take a small part of the time that the fit did
  data.path=FILE   the run's table, if it has moved or was fitted in Python;
                   data.tables.NAME.path likewise
  out=FILE.json    also write base_score, score, gain, spread and passed there

Loading a run executes its code: use only runs that you trust.
"""


def run(overrides: list[str]) -> int:
    from spio.workers.local import warm_up

    warm_up()  # first, so that the workers' libraries load on another core while ours do

    from spio.api.trial import TrialSettings, try_plan
    from spio.cli.closing import command
    from spio.cli.config import parse
    from spio.cli.run_arguments import check_out, placed
    from spio.modules.user_agent import read_plan
    from spio.output.run_folder import Run
    from spio.runtime.atomic import write_atomically

    given = parse(overrides, TrialSettings)
    stored, plan = Run.open(given.run), read_plan(given.module, given.plan, "plan")
    table = given.data.path or stored.config["data"]["path"]
    for kept in filter(None, (table, given.plan)):
        check_out(given.out, kept)
    related = {name: moved.path for name, moved in given.data.tables.items() if moved.path}
    trial = try_plan(stored, plan, table, given.folds, related)
    if out := placed(given.out):
        write_atomically(out, json.dumps(_facts(trial), indent=2) + "\n")
    print(_text(trial, stored.summary["metric"]))
    if trial.objection is None:
        file = '"' + given.plan.replace('"', '\\"') + '"' if "," in given.plan else given.plan
        moved = [f"data.path={given.data.path}"] if given.data.path else []
        own = f"modules.{plan.module}.plans=[{file}]"
        print("\nTo adopt it:\n  " + command("fit", f"start={given.run}", *moved, own))
    return 0


def _facts(trial: "Trial") -> dict[str, object]:
    scores = {"base_score": trial.base_score, "score": trial.score}
    scores |= {"gain": trial.gain.mean, "spread": trial.gain.noise}
    return {
        **{name: value if math.isfinite(value) else None for name, value in scores.items()},
        "passed": trial.objection is None,
        "objection": trial.objection,
        "folds": trial.folds,
        "rows": trial.rows,
    }


def _text(trial: "Trial", metric: str) -> str:
    gain, clear = trial.gain, abs(trial.gain.mean) > 2 * trial.gain.noise
    verdict = ("it helps" if gain.mean > 0 else "it does harm") if clear else "this may be chance"
    rows = [
        [f"{metric} without the plan", number(trial.base_score)],
        [f"{metric} with it", number(trial.score)],
        ["error removed", f"{gain.mean:.2%} ± {gain.noise:.2%}: {verdict}"],
        ["leak gate", "passed" if trial.objection is None else f"FAILED. {trial.objection}"],
    ]
    more = f" (folds={trial.all_folds} uses them all)" * (trial.folds < trial.all_folds)
    return (
        f"On {plain(trial.base.label)}\n"
        f"{trial.rows:,} validation rows, in {trial.folds} of {trial.all_folds} folds{more}\n"
        + table(rows)
    )
