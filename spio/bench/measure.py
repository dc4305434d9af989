"""Runs one trial: split, train, and score once."""

import math
import time
import traceback
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from spio.api.fit import fit
from spio.bench.baselines import run_baseline
from spio.bench.cell import (
    BaselineFailed,
    CellFailure,
    CellOutcome,
    CellScore,
    CellTrial,
    Predicted,
)
from spio.bench.splitting import split_table
from spio.core.journal import read_events
from spio.core.settings import Settings
from spio.data.prepare import related_sources
from spio.harness.metrics import Metric, get_metric
from spio.harness.predicting import predict
from spio.llm.usage import totals
from spio.output.run_folder import Run
from spio.output.summary import path_plans
from spio.runtime.errors import InputError, PlanError
from spio.runtime.io.reading import RawTable
from spio.runtime.io.writing import write_table
from spio.runtime.schema import Labelled, Schema
from spio.search.result import NoModel


def measure(trial: CellTrial) -> CellOutcome:
    start = time.monotonic()
    outcome: CellOutcome
    try:
        outcome = _tested(trial) if trial.tested else _validated(trial)
    except InputError as error:
        outcome = CellFailure(str(error), refused=True)
    except (NoModel, BaselineFailed, PlanError) as error:
        outcome = CellFailure(str(error))
    except Exception as error:  # a bug of ours, or a full disk: the other cells can still run
        traceback.print_exc()
        outcome = CellFailure(
            f"{type(error).__name__}: {error}", refused=isinstance(error, OSError)
        )
    if isinstance(outcome, CellScore) and not math.isfinite(outcome.score):
        outcome = CellFailure(f"{outcome.metric} is undefined on the test rows.")
    elif isinstance(outcome, CellScore) and _fell_back(trial, outcome):
        outcome = CellFailure(
            "No path of the LLM's worked, so the run fell back to built-in plans."
        )
    if isinstance(outcome, CellFailure):
        reason = " ".join(outcome.reason.split())
        outcome = replace(outcome, reason=reason, seconds=round(time.monotonic() - start, 2))
    journal = trial.folder / "journal.jsonl"
    used = totals(read_events(journal) if journal.exists() else [])
    return replace(outcome, tokens=used["input_tokens"] + used["output_tokens"], usd=used["usd"])


def _fell_back(trial: CellTrial, outcome: CellScore) -> bool:
    """Such a score is not the published method's, and must not be counted as one."""
    return trial.settings.preset == "paper" and outcome.llm_weight == 0


def _validated(trial: CellTrial) -> CellScore:
    start = time.monotonic()
    run = fit(replace(trial.settings, out=str(trial.folder), resume=False))
    metric, score = get_metric(run.summary["metric"], run.summary["task"]), run.summary["score"]
    scored = _scored(metric, math.nan if score is None else score, time.monotonic() - start)
    return replace(scored, validation_score=score, llm_weight=_llm_weight(run, trial.settings))


def _tested(trial: CellTrial) -> CellScore:
    train, test, positions = split_table(trial)
    # The run's config must not name the whole table: what reads it would get the test rows too.
    data = replace(trial.settings.data, path=None)
    settings = replace(trial.settings, data=data, out=str(trial.folder), resume=False)
    trial, factors, validation, weight = replace(trial, settings=settings), None, None, None
    if trial.system == "spio":
        run, predicted = _run_spio(settings, train, test)
        schema, factors = run.schema, run.model.class_factors
        validation, weight = run.summary["score"], _llm_weight(run, settings)
    else:
        schema, predicted = run_baseline(trial, train, test)
    held, metric = (
        replace(schema, related={}).labelled(test),
        get_metric(settings.metric, schema.kind),
    )
    score = metric.score(held.y, predicted.values, held.weights, factors)
    frame = _test_frame(schema, held, predicted.values, factors)
    write_table(frame.assign(row=positions[held.rows]), trial.folder / "test_predictions.csv")
    return replace(
        _scored(metric, score, predicted.train_seconds),
        predict_seconds=round(predicted.predict_seconds, 3),
        validation_score=validation,
        llm_weight=weight,
    )


def _run_spio(settings: Settings, train: RawTable, test: RawTable) -> tuple[Run, Predicted]:
    start = time.monotonic()
    folder = fit(settings, source=train, report=False).folder
    seconds = time.monotonic() - start
    for library in ("lightgbm", "xgboost", "sklearn.ensemble"):
        import_module(library)
    # As AutoGluon's does, the time to predict includes reading the model from the disk.
    start, run = time.monotonic(), Run.open(folder)
    model, X = run.model, run.schema.labelled(test, related_sources(settings.data.tables)).X
    values = predict(model, X) if model.generated else model.predict(X, settings.jobs)
    return run, Predicted(values, seconds, time.monotonic() - start)


def _scored(metric: Metric, score: float, seconds: float) -> CellScore:
    error = metric.from_loss(score)  # its own inverse
    return CellScore(metric.name, metric.higher_is_better, score, error, round(seconds, 2))


def _llm_weight(run: Run, settings: Settings) -> float | None:
    if settings.llm.provider == "none":
        return None
    paths = [(m["weight"], path_plans(run.summary, m["plans"])) for m in run.summary["members"]]
    return float(sum(weight for weight, plans in paths if any(p["source"] == "llm" for p in plans)))


def _test_frame(
    schema: Schema, held: Labelled, predictions: np.ndarray, factors: tuple[float, ...] | None
) -> pd.DataFrame:
    """Laid out like a run's oof.csv."""
    if schema.kind == "regression":
        return pd.DataFrame({"row": held.rows, "actual": held.y, "prediction": predictions})
    labels = np.array(schema.classes, dtype=object)
    decided = (predictions * np.asarray(factors or 1.0)).argmax(axis=1)
    columns = {"row": held.rows, "actual": labels[held.y], "prediction": labels[decided]}
    return pd.DataFrame(columns | {f"p_{c}": predictions[:, k] for k, c in enumerate(labels)})
