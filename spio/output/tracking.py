"""`tracker=mlflow`: logs a finished run to the tracking server that MLflow is set to."""

import math
import re
import tempfile
from pathlib import Path
from typing import Any

from spio.core.extras import optional_library
from spio.core.settings.keys import flattened
from spio.output.run_folder import Run
from spio.output.summary import write_summary
from spio.output.terminal import warn

_FILES = ("report.html", "summary.json", "leaderboard.csv", "config.yaml")


def check_tracker(name: str | None) -> None:
    if name:
        optional_library("mlflow", "mlflow")


def track(run: Run) -> Run:
    """The run is safe on disk already, so a server's fault is only a warning."""
    try:
        facts = {"mlflow_run_id": _log(run)}
    except Exception as error:  # MLflow passes on those of each store and transport
        why = " ".join(str(error).split())[:300]
        warn(text := f"The run is saved, but MLflow did not get all of it: {why}")
        facts = {"warnings": [*run.summary["warnings"], text]}
    return Run(run.folder, write_summary(run.folder, run.summary | facts))


def _log(run: Run) -> Any:
    from spio.output.export.mlflow_model import write_mlflow_model

    mlflow = optional_library("mlflow", "mlflow")
    settings = {_key(k): v for k, v in flattened(run.config).items() if v not in (None, "", [], {})}
    scores = {key: run.summary[key] for key in ("score", "holdout_score", "seconds")}
    for part in run.parts:
        own, prefix = part.summary, f"{part.summary['target']}." * (part is not run)
        scores[f"{prefix}validation_{own['metric']}"] = own["score"]
        scores[f"{prefix}holdout_{own['metric']}"] = own["holdout_score"]
    name, nested = run.folder.resolve().name, mlflow.active_run() is not None
    with mlflow.start_run(run_name=name, nested=nested) as active:
        mlflow.log_params({key: str(value)[:500] for key, value in settings.items()})
        mlflow.log_metrics(
            {_key(k): v for k, v in scores.items() if v is not None and math.isfinite(v)}
        )
        for file in (run.folder / name for name in _FILES):
            if file.is_file():
                mlflow.log_artifact(str(file))
        with tempfile.TemporaryDirectory(prefix="spio-mlflow-") as folder:
            write_mlflow_model(run, Path(folder, "model"))
            mlflow.log_artifacts(str(Path(folder, "model")), "model")
    return active.info.run_id


def _key(name: str) -> str:
    """MLflow takes only some characters."""
    return re.sub(r"[^\w. -]", "_", name)[:250]
