"""Carries out one order: split, train, and score once."""

import math
import time
import traceback
from dataclasses import replace

import numpy as np
import pandas as pd

from spio.api.batch import predict_in_workers
from spio.api.fit import fit
from spio.bench.baselines import BaselineFailed, run_baseline
from spio.bench.cell import Failed, Order, Outcome, Scored
from spio.bench.splitting import split_table
from spio.core.journal import read_events
from spio.core.settings import Settings
from spio.harness.metrics import Metric, get_metric
from spio.llm.usage import totals
from spio.output.run_folder import Run
from spio.runtime.errors import InputError, PlanError
from spio.runtime.io.writing import write_csv
from spio.runtime.schema import Labelled, Schema
from spio.search.result import NoModel
from spio.workers.local import LocalExecutor


def measure(order: Order) -> Outcome:
    start = time.monotonic()
    outcome: Outcome
    try:
        outcome = _tested(order) if order.tested else _validated(order)
    except InputError as error:
        outcome = Failed(str(error), refused=True)
    except (NoModel, BaselineFailed, PlanError) as error:
        outcome = Failed(str(error))
    except Exception as error:  # a bug of ours, or a full disk: the other cells can still run
        traceback.print_exc()
        outcome = Failed(f"{type(error).__name__}: {error}", refused=isinstance(error, OSError))
    if isinstance(outcome, Scored) and not math.isfinite(outcome.score):
        outcome = Failed(f"{outcome.metric} is undefined on the test rows.")
    elif isinstance(outcome, Scored) and _fell_back(order, outcome):
        outcome = Failed("No path of the LLM's worked, so the run fell back to built-in plans.")
    if isinstance(outcome, Failed):
        reason = " ".join(outcome.reason.split())
        outcome = replace(outcome, reason=reason, seconds=round(time.monotonic() - start, 2))
    journal = order.folder / "journal.jsonl"
    used = totals(read_events(journal) if journal.exists() else [])
    return replace(outcome, tokens=used["input_tokens"] + used["output_tokens"], usd=used["usd"])


def _fell_back(order: Order, outcome: Scored) -> bool:
    """Such a score is not the published method's, and must not be counted as one."""
    return order.settings.preset == "paper" and outcome.llm_weight == 0


def _validated(order: Order) -> Scored:
    start = time.monotonic()
    run = fit(replace(order.settings, out=str(order.folder), resume=False))
    metric, score = get_metric(run.summary["metric"], run.summary["task"]), run.summary["score"]
    scored = _scored(metric, score, time.monotonic() - start)
    return replace(scored, validation_score=score, llm_weight=_llm_weight(run, order.settings))


def _tested(order: Order) -> Scored:
    train, test, positions = split_table(order)
    # The run's config must not name the whole table: what reads it would get the test rows too.
    data = replace(order.settings.data, path=None)
    settings = replace(order.settings, data=data, out=str(order.folder), resume=False)
    start, factors, validation, weight = time.monotonic(), None, None, None
    if order.system == "spio":
        run = fit(settings, source=train, report=False)
        seconds, schema = time.monotonic() - start, run.schema
        held = schema.labelled(test)
        with LocalExecutor(settings.jobs or 1) as workers:
            predictions = predict_in_workers(workers, run.model, held.X)
        factors, validation = run.model.class_factors, run.summary["score"]
        weight = _llm_weight(run, settings)
    else:
        schema, held, predictions = run_baseline(order.system, settings, train, test, order.folder)
        seconds = time.monotonic() - start
    metric = get_metric(settings.metric, schema.kind)
    score = metric.score(held.y, predictions, held.weights, factors)
    frame = _test_frame(schema, held, predictions, factors)
    write_csv(frame.assign(row=positions[held.rows]), order.folder / "test_predictions.csv")
    return replace(_scored(metric, score, seconds), validation_score=validation, llm_weight=weight)


def _scored(metric: Metric, score: float, seconds: float) -> Scored:
    error = metric.from_loss(score)  # its own inverse
    return Scored(metric.name, metric.higher_is_better, score, error, round(seconds, 2))


def _llm_weight(run: Run, settings: Settings) -> float | None:
    if settings.llm.provider == "none":
        return None
    written = {plan["id"] for plan in run.summary["plans"] if plan["source"] == "llm"}
    members = run.summary["members"]
    return float(sum(m["weight"] for m in members if written & set(m["plans"].values())))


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
