"""What an estimator knows and a table's text does not say: Python's own labels, and X's layout."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from spio.api.arrays import has_names
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.storage import FORMAT, damaged, read_versioned

_FILE = "estimator.json"


@dataclass(frozen=True)
class Notes:
    columns: list[str]  # of X, in its order
    named: bool  # false if X was an array, or its names were all numbers
    labels: list[object]  # `classes_`; none in regression
    dtype: str
    # The model's class for each label. None if its rows were left out, as those of "" are.
    numbers: list[int | None]
    keys: list[str] | None = None  # those numbers, as text; older estimators have none

    @classmethod
    def of_fit(cls, run: Run, table: pd.DataFrame, X: pd.DataFrame, y: np.ndarray | None) -> Self:
        """`table` begins with the columns of X. `y` is None in regression."""
        columns, named = list(table.columns[: X.shape[1]]), has_names(X)
        keys = None if named else list(map(str, X.columns))
        if y is None:
            return cls(columns, named, [], "O", [], keys)
        labels, codes = np.unique(y, return_inverse=True)
        spelled = {text: number for number, text in enumerate(run.schema.classes)}
        numbers = [spelled.get(str(label)) for label in labels]
        if None in numbers:  # reading changed some spellings, so ask it what became of them
            rows = replace(run.schema, related={}).labelled(table)
            found = dict(zip(codes[rows.rows].tolist(), rows.y.tolist(), strict=True))
            numbers = [found.get(code) for code in range(len(labels))]
        return cls(columns, named, labels.tolist(), labels.dtype.str, numbers, keys)

    @classmethod
    def read(cls, run: Run) -> Self:
        file = run.folder / _FILE
        if not file.exists():  # the run was fitted on a file
            labels = _as_pandas_reads(list(run.schema.classes))
            order = np.argsort(labels, kind="stable")
            columns = run.schema.inputs
            return cls(columns, True, labels[order].tolist(), labels.dtype.str, order.tolist())
        content = read_versioned(file)
        content.setdefault("keys", None)
        try:
            return cls(*(content[name] for name in cls.__dataclass_fields__))
        except KeyError as error:
            raise damaged(file, f"lacks {error}") from None

    def write(self, run: Run) -> None:
        text = json.dumps({"format": FORMAT, **asdict(self)}, default=str)
        write_atomically(run.folder / _FILE, text)


def _as_pandas_reads(texts: list[str]) -> np.ndarray:
    """Whole numbers and truth values as such, so that predictions compare equal to a read `y`."""
    if {text.lower() for text in texts} == {"false", "true"}:
        return np.array([text.lower() == "true" for text in texts])
    for kind in (int, float):
        with suppress(ValueError):
            if all(str(kind(text)) == text for text in texts):
                return np.array([kind(text) for text in texts])
    return np.array(texts, dtype=object)
