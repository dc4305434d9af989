"""A stand-in for a DataFrame of a few rows, whose cost is nearly all pandas' own bookkeeping.

It has only what the built-in plans use. A plan accepts it by declaring `FEW_ROWS = True`. If it
then asks for anything more, it is run again on a DataFrame. A model plan that declares it takes
its encoded rows as one block of numbers, if it is seen to predict the same from that.
"""

import hashlib
import pickle
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

DECLARATION = "FEW_ROWS"
MOST = 32
_ARRAY = pd.api.extensions.ExtensionArray


def takes_numbers(estimator: Any, X: pd.DataFrame, classifier: bool) -> bool:
    """A plan that began as a copy of a built-in one may have outgrown its declaration."""
    rows = X.iloc[:: len(X) // 8 + 1]
    try:
        predict = estimator.predict_proba if classifier else estimator.predict
        flat = predict(pd.DataFrame(rows.to_numpy(np.float32)))
        return np.allclose(flat, predict(rows), rtol=1e-6, atol=0)
    except Exception:  # plan code
        return False


def links(step: Any) -> list[tuple[bytes, Any]]:
    """A step's transformers in order, each with a digest that equal ones share."""
    from sklearn.pipeline import Pipeline  # slow to import, and a report does without it

    chain = [each for _, each in step.steps] if type(step) is Pipeline else [step]
    return [(hashlib.sha256(pickle.dumps(each)).digest(), each) for each in chain]


class FewRows:
    def __init__(self, cells: dict[Any, Any], index: pd.Index) -> None:
        """Each of `cells` is a Series or an array."""
        self._cells, self.index = cells, index

    @classmethod
    def of(cls, X: pd.DataFrame) -> "FewRows":
        X = X.reset_index(drop=True)
        return cls(dict(X.items()), X.index)

    @property
    def columns(self) -> list[Any]:
        return list(self._cells)

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, name: object) -> bool:
        return name in self._cells

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, list | pd.Index):
            return FewRows({name: self._cells[name] for name in key}, self.index)
        if not isinstance(cells := self._cells[key], pd.Series):
            cells = self._cells[key] = pd.Series(cells, self.index, copy=False)
        return cells

    def __setitem__(self, name: Any, cells: Any) -> None:
        self._cells[name] = cells

    def assign(self, /, **new: Any) -> "FewRows":
        # Text becomes a Series here, once for all the fits that share it.
        texts = {n: pd.Series(c, self.index) for n, c in new.items() if isinstance(c, _ARRAY)}
        return FewRows(self._cells | new | texts, self.index)

    def drop(self, *, columns: Iterable[Any]) -> "FewRows":
        dropped = set(columns)
        return FewRows({n: c for n, c in self._cells.items() if n not in dropped}, self.index)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._cells, self.index)

    def to_numpy(self, dtype: Any, na_value: float = np.nan) -> np.ndarray:
        arrays = [getattr(cells, "values", cells) for cells in self._cells.values()]
        if not all(isinstance(array, np.ndarray) for array in arrays):
            return np.asarray(self.frame().to_numpy(dtype, na_value=na_value))
        return np.array(arrays, dtype).reshape(-1, len(self)).T
