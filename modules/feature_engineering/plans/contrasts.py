"""Ratios or differences of quantities that go together. Trees see only what the two share."""

from typing import Any

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns

RATIOS: list[list[str]] = []
DIFFERENCES: list[list[str]] = []


class Contrasts(Step):
    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {f"{a} - {b}": X[a] - X[b] for a, b in DIFFERENCES}
        for a, b in RATIOS:  # as a share of both, which stays finite and even
            total = X[a].abs() + X[b].abs()
            new[f"{a} against {b}"] = X[a] / np.where(total > 0, total, np.nan)
        return with_columns(X, new)


def build(task: Any) -> Contrasts:
    return Contrasts()
