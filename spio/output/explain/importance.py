"""A run's importance, on rows that the model has not learnt from, and its importance.json."""

import json
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from spio.core.task import Table
from spio.harness.metrics import get_metric
from spio.output.explain.effects import Effect
from spio.output.explain.permutation import LONGEST, Importance, NotMeasured, permutation_importance
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.model import Fit, Model, fit_once
from spio.runtime.pipeline import Labels, Recipe
from spio.runtime.splits import make_splits
from spio.runtime.storage import load_probe
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor

_PARTS = 5
FILE = "importance.json"
_LEAST_SECONDS = 0.2  # a worker takes about this to open a model and predict once


def measure_importance(run: Run, table: Table, name: str) -> Importance:
    """On new rows, the run's model is measured as it is.

    On its own training rows it would get credit for what it has memorised. So its paths are
    fitted again without a part of those, and measured on that part.
    """
    model, seed, jobs = run.model, run.config["seed"], joblib.cpu_count()
    where = f"rows of {name}"
    if is_training_table(run, table.X):
        if run.config["data"]["holdout"] and not run.summary["finished"]:
            raise NotMeasured(f"{name} holds the holdout, which is sealed until the run finishes")
        splits = make_splits(table.y, _PARTS, seed, table.groups, table.times)
        if not splits:
            raise NotMeasured(f"no rows of {name} can be held out")
        model, table = _refitted(model, table.take(splits[0][0]), jobs), table.take(splits[0][1])
        where = "training rows, with the chosen paths fitted again without them"
    return _measured(run, model, table, threads=jobs, where=where)


def measure_check(run: Run, model: Model, table: Table, deadline: float) -> Importance:
    """Measure and store it before the deadline, with the fits of the fold that held `table` out."""
    (run.folder / FILE).unlink(missing_ok=True)  # an interrupted attempt's, of another model
    if (seconds := deadline - time.monotonic()) < _LEAST_SECONDS:
        raise NotMeasured("there was not enough time")
    where = "validation rows of one fold, with that fold's models"
    importance = _measured(run, model, table, threads=1, where=where, seconds=seconds)
    write_importance(run.folder, importance)
    return importance


def write_importance(folder: Path, importance: Importance) -> None:
    table = importance.table.astype(object).where(importance.table.notna(), None)
    content: dict[str, Any] = {"where": importance.where, "columns": table.to_dict("records")}
    content["effects"] = [asdict(effect) for effect in importance.effects]
    write_atomically(folder / FILE, json.dumps(content, indent=1) + "\n")


def read_importance(folder: Path) -> Importance | None:
    """None if it is missing or unreadable: it can always be measured again."""
    try:
        content = json.loads((folder / FILE).read_bytes())
        types = {"column": "str", "importance": "float", "spread": "float"}
        effects = tuple(Effect(**effect) for effect in content.get("effects", ()))
        return Importance(pd.DataFrame(content["columns"]).astype(types), content["where"], effects)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def is_training_table(run: Run, X: pd.DataFrame) -> bool:
    """Whether it has about as many rows, and among them the few that the model keeps."""
    kept = load_probe(run.folder / "model")
    hashes = [pd.util.hash_pandas_object(rows[kept.columns], index=False) for rows in (kept, X)]
    return 2 * len(X) >= run.summary["rows"] and bool(hashes[0].isin(hashes[1]).mean() >= 0.5)


def _measured(run: Run, model: Model, table: Table, **options: Any) -> Importance:
    metric = get_metric(run.summary["metric"], run.summary["task"])
    labels, seed = Labels(table.y, table.weights), run.config["seed"]
    return permutation_importance(model, table.X, labels, metric, seed=seed, **options)


def _refitted(model: Model, table: Table, jobs: int) -> Model:
    rows = {
        "X": model.embedded(table.X),
        "labels": Labels(table.y, table.weights, table.groups, table.times),
    }
    with LocalExecutor(jobs) as workers:
        endings = workers.run_all(
            Job(f"{__name__}:_fit", {"recipe": member.recipe, **rows}, LONGEST, member.generated)
            for member in model.members
        )
    members = []
    for member, ending in zip(model.members, endings, strict=True):
        if isinstance(ending, Stopped):
            raise NotMeasured(f"a path could not be fitted again ({ending.reason})")
        members.append(replace(member, fits=(Fit(**ending.value),)))
    return replace(model, members=tuple(members))


def _fit(recipe: Recipe, X: pd.DataFrame, labels: Labels) -> dict[str, bytes]:
    """Runs in a worker."""
    return vars(fit_once(recipe, X, labels))
