"""What a search hands back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.core.evidence import Evidence
from spio.core.plan import PlanPath
from spio.runtime.model import Model


@dataclass(frozen=True)
class SearchResult:
    """Scores are in the metric's own units."""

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
    interrupted: bool = False
