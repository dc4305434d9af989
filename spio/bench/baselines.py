"""What SPIO is compared with: XGBoost, the peers, and an LLM that is asked once for a script."""

import time
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from spio.bench.cell import PEERS, BaselineFailed, CellTrial, Predicted
from spio.bench.peers import run_peer
from spio.core.journal import Journal
from spio.core.profile import profile
from spio.core.settings import Settings
from spio.core.settings.files import config_text
from spio.data.prepare import Prepared, prepare
from spio.harness.metrics import get_metric
from spio.llm.client import connect
from spio.llm.messages import Unavailable
from spio.llm.replies import code_of
from spio.llm_agent.confinement import require_confinement
from spio.llm_agent.description import Description
from spio.llm_agent.quoting import quoted
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions
from spio.runtime.io.reading import RawTable
from spio.runtime.schema import Schema
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor

_SYSTEM = "You are a data scientist who writes Python for machine learning on tables."
_LEAST_SECONDS = 10.0  # a script cannot stop early as a search can, so a tiny budget is no limit


def run_baseline(trial: CellTrial, train: RawTable, test: RawTable) -> tuple[Schema, Predicted]:
    settings = trial.settings
    data = prepare(train, settings.data, seed=settings.seed, memory_gb=settings.budget.memory_gb)
    metric = get_metric(settings.metric, data.task.kind)
    metric.check_target(data.table.y)
    trial.folder.mkdir(parents=True, exist_ok=True)
    write_atomically(trial.folder / "config.yaml", config_text(replace(settings, out=None)))
    new = data.schema.labelled(test).X
    if trial.system in PEERS:
        predicted = run_peer(trial, data, new, metric.name)
    else:
        predicted = _in_a_worker(trial, data, new)
    _check(predicted.values, len(new), len(data.task.classes))
    return data.schema, predicted


def _in_a_worker(trial: CellTrial, data: Prepared, new: pd.DataFrame) -> Predicted:
    settings, start, confined = trial.settings, time.monotonic(), trial.system != "xgboost"
    threads = settings.jobs or 1
    arguments: dict[str, Any] = {
        "X": data.table.X,
        "y": data.table.y,
        "weights": data.table.weights,
        "new": new,
        "classes": len(data.task.classes),
        "seed": settings.seed,
    }
    if confined:
        function, arguments["code"] = (
            "with_script",
            _ask(trial.system, data, settings, trial.folder),
        )
    else:
        function, arguments["threads"] = "with_xgboost", threads
    seconds = max(settings.budget.seconds, _LEAST_SECONDS)
    job = Job(f"spio.bench.learners:{function}", arguments, seconds, confined, threads=threads)
    with LocalExecutor(1, settings.budget.memory_gb) as workers:
        ending = workers.run(job)
    if isinstance(ending, Stopped):
        raise BaselineFailed(ending.reason)
    values, predicting = ending.value
    return Predicted(values, time.monotonic() - start - predicting, predicting)


def _ask(system: str, data: Prepared, settings: Settings, folder: Path) -> str:
    journal, budget = Journal(folder / "journal.jsonl"), settings.budget
    require_confinement(settings, journal, folder)
    llm = connect(
        settings.llm, journal=journal, tokens=budget.tokens, usd=budget.usd, folder=folder
    )
    try:
        reply = llm.ask(_SYSTEM, _prompt(system, data, settings), key=system)
    except Unavailable as error:
        raise BaselineFailed(f"The LLM gave no answer: {error}.") from None
    finally:
        llm.close()
    code = code_of(reply.text)
    if code is None:
        raise BaselineFailed("The LLM's reply holds no code.")
    write_atomically(folder / "script.py", code)
    return code


def _prompt(system: str, data: Prepared, settings: Settings) -> str:
    """It knows what SPIO's agents know of the table, under the same `llm.share`."""
    task, table = data.task, data.table
    templates = Environment(undefined=StrictUndefined, trim_blocks=True)
    templates.filters["quoted"] = quoted
    source = files("spio.bench").joinpath("baseline_prompt.md.j2").read_text(encoding="utf-8")
    return templates.from_string(source).render(
        task=task,
        rows=len(table),
        weighted=table.weights is not None,
        metric=get_metric(settings.metric, task.kind).name,
        table=Description(settings.llm.share, task, table, profile(task, table)),
        versions=library_versions(),
        seconds=max(settings.budget.seconds, _LEAST_SECONDS),
        reasoning=system == "chain_of_thought",
    )


def _check(value: Any, rows: int, classes: int) -> None:
    """Checked here, since a script can change anything inside its own process."""
    shape = (rows, classes) if classes else (rows,)
    if not isinstance(value, np.ndarray) or value.shape != shape or not np.isfinite(value).all():
        raise BaselineFailed(f"The predictions are not finite numbers of shape {shape}.")
    if classes and ((value < 0).any() or (abs(value.sum(axis=1) - 1) > 1e-3).any()):
        raise BaselineFailed("The predictions are not probabilities that add up to 1.")
