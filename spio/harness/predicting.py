"""Predicts with a trained model, keeping an LLM's code out of the calling process."""

import numpy as np
import pandas as pd

from spio.runtime.errors import PlanError
from spio.runtime.model import Model
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor

_SECONDS = 600.0
_SECONDS_A_ROW = 0.01


def predict(model: Model, X: pd.DataFrame) -> np.ndarray:
    if not model.generated:
        return model.predict(X)
    seconds = _SECONDS + _SECONDS_A_ROW * len(X)
    job = Job(f"{__name__}:_predict", {"model": model, "X": X}, seconds, confined=True)
    with LocalExecutor(1) as workers:
        ending = workers.run(job)
    if isinstance(ending, Stopped):
        raise PlanError(ending.step or "model_selection", ending.reason)
    return np.asarray(ending.value, dtype=float)


def _predict(model: Model, X: pd.DataFrame) -> np.ndarray:
    return model.predict(X)
