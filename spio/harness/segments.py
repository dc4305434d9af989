"""The parts of a table in which a model errs most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.harness.scorer import Scorer

LEAST_ROWS = 20  # of a segment; a mean of fewer says little, and says it of too few people
FEW_VALUES = 12  # up to which a number is treated as a label
_CLEAR = 2.0  # standard errors

Part = str | float | tuple[float, float] | None  # a label, a value, a range, or the blanks


@dataclass(frozen=True)
class Segment:
    column: str
    part: Part
    share: float  # of the rows
    loss: float  # its mean, over that of all rows
    bias: float | None  # mean prediction less mean target; None with more than two classes


def parts_of(cells: pd.Series) -> tuple[np.ndarray, list[Part]]:
    """Each row's place among the column's parts: its labels or quartiles, and last its blanks.

    >>> parts_of(pd.Series([*range(16), None]))[1]
    [(0.0, 3.0), (4.0, 7.0), (8.0, 11.0), (12.0, 15.0), None]
    """
    codes, values = pd.factorize(cells, sort=True)
    parts: list[Part] = values.tolist()
    if cells.dtype.kind == "f" and len(values) > FEW_VALUES:
        ends = np.unique(np.quantile(codes[codes >= 0], [0.25, 0.5, 0.75, 1], method="lower"))
        starts = np.r_[0, ends[:-1] + 1]
        parts = list(zip(values[starts].tolist(), values[ends].tolist(), strict=True))
        codes = np.where(codes < 0, -1, np.searchsorted(ends, codes))
    return np.where(codes < 0, len(parts), codes), [*parts, None]


def worst_segments(X: pd.DataFrame, scorer: Scorer, predictions: np.ndarray) -> list[Segment]:
    """Each column's part that holds most excess loss, if that is beyond chance. The worst first."""
    losses = scorer.row_losses(scorer.linear_terms(predictions))
    values = predictions.reshape(len(X), -1)
    errors = values[:, -1] - scorer.y if values.shape[1] <= 2 else None
    found, mean, spread = [], losses.mean(), losses.std()
    for name, cells in X.select_dtypes(exclude="datetime").items():
        codes, parts = parts_of(cells)
        rows = np.bincount(codes)
        excess = np.bincount(codes, losses - mean)
        excess[(rows < LEAST_ROWS) | (excess <= _CLEAR * spread * np.sqrt(rows))] = 0
        if excess[worst := int(excess.argmax())] > 0:
            inside = codes == worst
            bias = None if errors is None else float(errors[inside].mean())
            loss = float(losses[inside].mean() / mean)
            found.append(Segment(str(name), parts[worst], float(inside.mean()), loss, bias))
    return sorted(found, key=lambda segment: -segment.share * (segment.loss - 1))
