"""What the models inside anyone's pipeline were fitted on, lined up with the training rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.text import TEXT
from spio.validators.probes.own_label import correlations
from spio.validators.probes.watch import Fitted

_MOST_MODELS, _MOST_SPARSE_COLUMNS = 6, 500


def model_inputs(asked: Iterable[Fitted], y: np.ndarray) -> tuple[pd.DataFrame, dict[str, float]]:
    """One row for each of `y`, blank where a model was not given it.

    Inputs that cannot be lined up come apart, as each column's correlation with its own labels.
    """
    distinct: dict[str, Fitted] = {}
    for fitted in asked:
        distinct.setdefault(fitted.name, fitted)
    frames = [pd.DataFrame(index=range(len(y)))]
    apart: dict[str, float] = {}
    for fitted in list(distinct.values())[-_MOST_MODELS:]:
        try:
            frame, labels = _numbers(fitted.X), _numbers(fitted.y).iloc[:, -1].to_numpy()
        except (TypeError, ValueError, IndexError):
            continue
        if len(frame) != len(labels):
            continue
        frame = frame.add_suffix(f" (input of {fitted.name})")
        rows = _rows(fitted, labels, y)
        if rows is None:
            apart |= dict(zip(frame.columns, correlations(frame.to_numpy(), labels), strict=True))
        else:
            frame = frame.set_axis(rows)
            frames.append(frame[~frame.index.duplicated()].reindex(range(len(y))))
    frame = pd.concat(frames, axis=1)
    return frame.loc[:, ~frame.columns.duplicated()], apart


def _rows(fitted: Fitted, labels: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """By index if that survived, else by place; either only if the labels then agree."""
    given = [part for part in (fitted.y, fitted.X) if isinstance(part, pd.Series | pd.DataFrame)]
    guesses = [part.index.to_numpy() for part in given if part.index.dtype.kind == "i"]
    for rows in [*guesses, np.arange(len(labels))]:
        known = (rows >= 0) & (rows < len(y))
        if known.sum() > 2 and abs(correlations(labels[known, None], y[rows[known]])[0]) > 0.6:
            return rows
    return None


def _numbers(values: Any) -> pd.DataFrame:
    if hasattr(values, "tocsc"):
        values = values.tocsc()
        densest = np.sort(np.argsort(-np.diff(values.indptr), kind="stable")[:_MOST_SPARSE_COLUMNS])
        frame = pd.DataFrame(values[:, densest].toarray(), columns=densest)
    else:
        frame = pd.DataFrame(values).infer_objects()
    names = [name if isinstance(name, str) else f"column {name}" for name in frame.columns]
    if all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return pd.DataFrame(frame.to_numpy(float, na_value=np.nan), columns=names)
    columns = [
        cells.to_numpy(float, na_value=np.nan)
        if pd.api.types.is_numeric_dtype(cells)
        else pd.factorize(cells.astype(TEXT), sort=True)[0].astype(float)
        for _, cells in frame.items()
    ]
    return pd.DataFrame(np.column_stack(columns), columns=names)
