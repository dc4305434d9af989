"""importance.json: a run's importance, measured once for the report and whoever asks next."""

import json
import time
from pathlib import Path

import pandas as pd

from spio.core.task import Table
from spio.harness.metrics import get_metric
from spio.output.explain.permutation import Importance, NotMeasured, permutation_importance
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.model import Model
from spio.runtime.pipeline import Labels

FILE = "importance.json"
_LEAST_SECONDS = 0.2  # a worker takes about this to open a model and predict once


def measure_check(run: Run, model: Model, table: Table, deadline: float) -> Importance:
    """Measure and store it before the deadline, with the fits of the fold that held `table` out."""
    (run.folder / FILE).unlink(missing_ok=True)  # an interrupted attempt's, of another model
    if (seconds := deadline - time.monotonic()) < _LEAST_SECONDS:
        raise NotMeasured("there was not enough time")
    importance = permutation_importance(
        model,
        table.X,
        Labels(table.y, table.weights),
        get_metric(run.summary["metric"], run.summary["task"]),
        seed=run.config["seed"],
        threads=1,
        where="validation rows of one fold, with that fold's models",
        seconds=seconds,
    )
    write_importance(run.folder, importance)
    return importance


def write_importance(folder: Path, importance: Importance) -> None:
    table = importance.table.astype(object).where(importance.table.notna(), None)
    content = {"where": importance.where, "columns": table.to_dict("records")}
    write_atomically(folder / FILE, json.dumps(content, indent=1) + "\n")


def read_importance(folder: Path) -> Importance | None:
    """None if it is missing or unreadable: it can always be measured again."""
    try:
        content = json.loads((folder / FILE).read_bytes())
        types = {"column": "str", "importance": "float", "spread": "float"}
        return Importance(pd.DataFrame(content["columns"]).astype(types), content["where"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
