"""Other AutoML systems. They pin other versions of our libraries, so each runs as a program."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from spio.bench import peer_program
from spio.bench.cell import THREAD_VARIABLES, BaselineFailed, CellTrial, Predicted
from spio.data.prepare import Prepared
from spio.runtime.errors import InputError

_INSTALL = {
    "autogluon": '"autogluon.tabular[catboost,lightgbm,xgboost]" torch',
    "flaml": '"flaml[automl]"',
}
_SHARED_METRICS = ("roc_auc", "log_loss", "accuracy", "f1", "rmse", "mae", "r2")
_OTHER_METRICS = {  # their names for ours
    "autogluon": {name: name for name in ("balanced_accuracy", "f1_macro", "average_precision")},
    "flaml": {"f1_macro": "macro_f1", "average_precision": "ap"},
}


def peers_python(environment: str | None) -> str:
    """The interpreter of `peers=`, which names it or its environment's folder."""
    place = Path(environment or sys.executable).expanduser().absolute()
    for file in (place, place / "bin/python", place / "Scripts/python.exe", place / "python.exe"):
        if file.is_file() and os.access(file, os.X_OK):
            return str(file)
    raise InputError(f"peers={environment} is neither a Python environment nor its interpreter.")


def run_peer(trial: CellTrial, data: Prepared, new: pd.DataFrame, metric: str) -> Predicted:
    settings, table, kind = trial.settings, data.table, data.task.kind
    library, python = trial.system.removesuffix("-best"), peers_python(trial.peers)
    threads, logarithms = settings.jobs or 1, metric == "rmsle"
    asked = {
        "system": trial.system,
        "task": kind,
        "metric": _their_metric(library, "rmse" if logarithms else metric, kind),
        "seconds": settings.budget.seconds,
        "seed": settings.seed,
        "threads": threads,
    }
    present, y = np.unique(table.y, return_inverse=True)
    if kind == "regression":
        y = np.log1p(table.y) if logarithms else table.y
    extra = {"y": y} | ({} if table.weights is None else {"weight": table.weights})
    names = [f"x{at}" for at in range(new.shape[1])]  # some of their learners reject punctuation
    work, log = trial.folder / "work", trial.folder / "peer.log"
    work.mkdir()
    try:
        table.X.set_axis(names, axis=1).assign(**extra).to_csv(work / "train.csv", index=False)
        new.set_axis(names, axis=1).to_csv(work / "test.csv", index=False)
        # A copy: run where it lies, it would import our statistics.py for Python's.
        program = Path(shutil.copy(peer_program.__file__, work)).name
        with (
            log.open("wb") as stream,
            subprocess.Popen(
                [python, program, json.dumps(asked)],
                cwd=work,
                env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)),
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
            ) as process,
        ):
            status = process.wait()
        said = log.read_text(errors="replace").strip().rpartition("\n")[2][-300:]
        if status == peer_program.NOT_INSTALLED:
            raise InputError(
                f"system={trial.system} is not installed for {python} ({said}). Run `pip install "
                f"{_INSTALL[library]}` in an environment of its own, and name that as peers=DIR."
            )
        if status:
            raise BaselineFailed(f"{trial.system} ended with status {status}; see peer.log. {said}")
        with np.load(work / "result.npz") as result:
            values, seconds = result["predictions"], result["seconds"].tolist()
    finally:
        shutil.rmtree(work)
    if kind != "regression":
        values = values @ np.eye(len(data.task.classes))[present]
    return Predicted(np.expm1(values) if logarithms else values, *seconds)


def _their_metric(library: str, metric: str, kind: str) -> str:
    names = {name: name for name in _SHARED_METRICS} | _OTHER_METRICS[library]
    if metric not in names:
        raise InputError(f"{library} cannot aim at metric={metric}. Try {', '.join(names)}.")
    return "roc_auc_ovr" if (metric, kind) == ("roc_auc", "multiclass") else names[metric]
