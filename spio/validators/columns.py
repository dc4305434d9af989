"""What single columns of the training rows say about the target, and about each other."""

import numpy as np
import pandas as pd
from pandas.api import types

from spio.harness.metrics import METRICS
from spio.runtime.text import TEXT

COPY = 0.99
_FOLDS = 5


def strength(cells: pd.Series, y: np.ndarray, n_classes: int) -> float:
    """How well one column of any type predicts the target alone, out of fold; 1 is perfectly.

    ROC AUC for two classes, R² for a quantity, and for more classes the share of a constant's
    mistakes that it avoids.
    """
    truth = np.eye(n_classes)[y] if n_classes else y.reshape(-1, 1)
    numeric = types.is_numeric_dtype(cells)
    if numeric:
        views = [cells.to_numpy(float, na_value=np.nan)]
    else:  # "refund 1041" copies a label as well as "refund" does
        text = cells.astype(TEXT)
        spellings = (text, text.str.replace(r"\d+", "", regex=True))
        views = [pd.factorize(spelling)[0].astype(float) for spelling in spellings]
    scores = [_score(y, _out_of_fold(view, truth, numeric), n_classes) for view in views]
    if numeric and n_classes in (0, 2) and np.isfinite(views[0]).all() and np.ptp(views[0]) > 0:
        if n_classes:
            area = _score(y, np.column_stack([views[0], views[0]]), 2)
            scores.append(max(area, 1 - area))
        elif np.ptp(y) > 0:
            scores.append(float(np.corrcoef(views[0], y)[0, 1] ** 2))
    return max((score for score in scores if np.isfinite(score)), default=0.0)


def continuous(X: pd.DataFrame) -> list[str]:
    """Numeric columns that are measurements rather than codes."""
    numbers = X.select_dtypes("number")
    return [name for name in numbers if numbers[name].nunique() > 20]


def identifiers(X: pd.DataFrame) -> list[str]:
    """Columns of whole numbers or single words that nearly never repeat."""
    unique = [name for name in X if X[name].nunique() >= 0.95 * len(X)]
    return [
        name
        for name in unique
        if types.is_integer_dtype(X[name])
        or (types.infer_dtype(X[name]) == "string" and not X[name].str.contains(" ").any())
    ]


def closest_pair(X: pd.DataFrame) -> tuple[str, str, float] | None:
    """The two most correlated measurements, if they reach 0.9."""
    names = continuous(X)[:300]
    matrix = np.triu(X[names].corr().fillna(0).to_numpy(), 1)
    if len(names) < 2 or np.abs(matrix).max() < 0.9:
        return None
    first, second = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
    return names[first], names[second], float(matrix[first, second])


def _out_of_fold(values: np.ndarray, truth: np.ndarray, ordered: bool) -> np.ndarray:
    fold = np.random.default_rng(0).permutation(len(values)) % _FOLDS
    known = np.isfinite(values)
    guesses = np.tile(truth.mean(axis=0), (len(values), 1))
    for held in (fold == number for number in range(_FOLDS)):
        if (~held & ~known).any():
            guesses[held & ~known] = truth[~held & ~known].mean(axis=0)
        if not (~held & known).any():
            continue
        means = pd.DataFrame(truth[~held & known]).groupby(values[~held & known]).mean()
        asked = held & known & (ordered | np.isin(values, means.index))
        for at in range(truth.shape[1]):
            guesses[asked, at] = np.interp(values[asked], means.index, means[at])
    return guesses


def _score(y: np.ndarray, guesses: np.ndarray, n_classes: int) -> float:
    if not n_classes:
        return METRICS["r2"].score(y, guesses[:, 0])
    if n_classes == 2:
        return METRICS["roc_auc"].score(y, guesses)
    mistakes = 1 - np.bincount(y).max() / len(y)
    return float(1 - (guesses.argmax(axis=1) != y).mean() / mistakes) if mistakes else 0.0
