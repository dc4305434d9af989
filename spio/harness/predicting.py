"""Predicts with a model in workers, which keeps an LLM's code out of the calling process."""

import numpy as np
import pandas as pd
import pyarrow as pa

from spio.runtime.errors import PlanError
from spio.runtime.model import Model
from spio.workers.executor import Done, Executor, Job
from spio.workers.local import LocalExecutor

_ROWS_A_WORKER = 2000  # fewer take less time than opening the model does
_SECONDS, _SECONDS_A_ROW = 600.0, 0.01  # after which a plan is taken to hang


def predict(model: Model, X: pd.DataFrame) -> np.ndarray:
    if not model.generated:
        return model.predict(X)
    with LocalExecutor(None) as executor:
        return predict_in_workers(executor, model, X)


def predict_in_workers(executor: Executor, model: Model, X: pd.DataFrame) -> np.ndarray:
    X, count = model.embedded(X), max(1, min(executor.jobs, len(X) // _ROWS_A_WORKER))
    jobs = [
        Job(
            f"{__name__}:_predict",
            {"model": model, "X": X.iloc[rows]},
            seconds=_SECONDS + _SECONDS_A_ROW * len(rows),
            confined=model.generated,
        )
        for rows in np.array_split(np.arange(len(X)), count)
    ]
    parts = []
    for job, first in zip(jobs, executor.run_all(jobs), strict=True):
        # A worker that was killed from outside must not cost the whole run its model.
        ending = first if isinstance(first, Done) else executor.run(job)
        if not isinstance(ending, Done):
            raise PlanError(ending.step or "model_selection", ending.reason)
        parts.append(np.asarray(ending.value, dtype=float))
    return np.concatenate(parts)


def features(model: Model, X: pd.DataFrame) -> pd.DataFrame:
    """Those of an LLM's code come back from its worker as Arrow data, which holds no code."""
    if not model.generated:
        return model.features(X)
    given = {"model": model, "X": model.embedded(X)}
    with LocalExecutor(1) as executor:
        ending = executor.run(
            Job(f"{__name__}:_features", given, _SECONDS + _SECONDS_A_ROW * len(X), True)
        )
    if not isinstance(ending, Done):
        raise PlanError(ending.step or "feature_engineering", ending.reason)
    return pa.ipc.open_stream(ending.value).read_all().replace_schema_metadata().to_pandas()


def _features(model: Model, X: pd.DataFrame) -> bytes:
    return bytes(pa.ipc.serialize_pandas(model.features(X), nthreads=1, preserve_index=False))


def _predict(model: Model, X: pd.DataFrame) -> np.ndarray:
    return model.predict(X, threads=1)
