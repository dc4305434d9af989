"""What a search hands back, or raises."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.core.evidence import Evidence, Failed
from spio.core.plan import PlanPath
from spio.runtime.errors import InputError
from spio.runtime.model import Model


@dataclass(frozen=True)
class SearchResult:
    """Scores are in the metric's own units, and NaN where it is undefined."""

    model: Model
    paths: tuple[PlanPath, ...]  # of the model's members, in their order
    score: float  # of `oof`
    spread: float  # the score's standard error
    trivial_score: float  # of always predicting the training mean, or the class shares
    oof: np.ndarray  # out-of-fold values or probabilities
    oof_positions: np.ndarray  # of those rows in the table; not all rows, if it is large or timed
    # Best first: rank, path (its key), one column of plan ids for each module, params (JSON),
    # score, spread, folds, seconds, weight, status.
    leaderboard: pd.DataFrame
    evidence: Evidence
    check_model: Model  # the members as fitted on the first fold...
    check_positions: np.ndarray  # ...and the rows that those fits never saw
    predict_seconds: float  # worker time for the model to predict one row of a batch
    rows_trained: int  # that any of the model's fits learnt from
    interrupted: bool = False


class NoModel(Exception):
    """Nothing could be trained, or nothing passed the checks."""


def no_model(baseline: Failed) -> Exception:
    if baseline.cause == "memory":
        return InputError(
            "Even the baseline ran out of memory. Raise budget.memory_gb or the container's limit, "
            "lower jobs, or leave out columns with data.drop."
        )
    if re.search(r"lib[gi]?omp\d*\.|vcomp\d|lib_lightgbm\.dll", baseline.reason):
        return InputError(
            "LightGBM and XGBoost need the OpenMP library, which did not load. Install it with "
            "`brew install libomp` on macOS, `apt install libgomp1` on Debian or Ubuntu, or the "
            f"Visual C++ Redistributable on Windows. The error was: {baseline.reason}"
        )
    return NoModel(f"The baseline's {baseline.step} plan failed: {baseline.reason}")
