"""Does a row's output depend on the rows that come with it, or on their order?"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spio.runtime.encoding import encode, learn_encoding, original_names
from spio.runtime.errors import PlanError
from spio.runtime.pipeline import Originals, Prefix, apply_step, blame
from spio.validators.probes.compare import describe, differing, tolerance_of


def batch_dependence(
    apply: Callable[[pd.DataFrame], np.ndarray],
    X: pd.DataFrame,
    whole: np.ndarray,
    *,
    singles: int,
    names: list[str] | None = None,
    floor: float = 1e-6,
) -> str | None:
    """Compare `whole`, the output for all of `X`, with the output for parts of it."""
    whole = whole.reshape(len(X), -1)
    tolerance = tolerance_of(whole, floor)
    shuffled = np.random.default_rng(0).permutation(len(X))
    # A row with blanks shows a fill that is computed from the batch.
    blankest = int(X.isna().to_numpy().sum(axis=1).argmax())
    alone = list(dict.fromkeys([blankest, *shuffled[::-1][:singles]]))[:singles]
    batches = [("In a smaller, reordered batch", shuffled[: max(2, len(X) // 2)])]
    batches += [("Given a single row", np.array([row])) for row in alone]
    for situation, rows in batches:
        expected = whole[rows]
        try:
            found = apply(X.iloc[rows].reset_index(drop=True)).reshape(len(rows), -1)
        except PlanError as error:
            return f"{situation}, it fails, though the whole batch works: {error.reason}"
        if found.shape != expected.shape:
            return f"{situation}, it gives {found.shape[1]} columns, not {whole.shape[1]}."
        cells = differing(expected, found, tolerance)
        if cells.any():
            return f"{situation}, it gives {describe(cells, expected, found, names)}."
    return None


def step_batch_dependence(
    prefix: Prefix,
    step: str,
    X: pd.DataFrame,
    originals: Originals,
    output: pd.DataFrame,
    singles: int,
) -> str | None:
    """Of one step alone. `X` is its input, and `output` what it made of the training rows."""
    with blame(step):
        encoding = learn_encoding(output)

    def apply(rows: pd.DataFrame) -> np.ndarray:
        cells = {name: rows[name].array for name in originals}
        with blame(step):
            frame = apply_step(prefix, step, rows.drop(columns=list(cells)), cells)
            return encode(frame, encoding).to_numpy(dtype=np.float32)

    X = X.assign(**originals)
    return batch_dependence(apply, X, apply(X), singles=singles, names=original_names(encoding))
