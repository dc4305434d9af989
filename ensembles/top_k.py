"""The paper's selection: the best k paths, with equal weights. SPIO-S is k = 1."""

import numpy as np

_ALIKE = 0.998  # correlation of two paths' errors above which the second adds nothing


def top_k(errors: np.ndarray, k: int) -> np.ndarray:
    """Weights for paths ranked best first. `errors` has a row a path and a column a table row.

    Near-duplicates are passed over while other paths remain.
    """
    with np.errstate(all="ignore"):
        alike = np.atleast_2d(np.corrcoef(errors)) > _ALIKE
    distinct: list[int] = []
    for index in range(len(errors)):
        if not alike[index, distinct].any():
            distinct.append(index)
    chosen = [*distinct, *(i for i in range(len(errors)) if i not in distinct)][:k]
    weights = np.zeros(len(errors))
    weights[chosen] = 1 / len(chosen)
    return weights
