"""Parts of structured strings."""

import pandas as pd

from ..common.step import Step, with_columns


class StringParts(Step):
    """`parts` maps a new column to (source column, regular expression, "number" or "label")."""

    def __init__(self, parts: dict[str, tuple[str, str, str]]) -> None:
        self.parts = parts

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new = {}
        for name, (source, pattern, kind) in self.parts.items():
            found = X[source].str.extract(pattern, expand=False)
            if kind == "number":
                found = found.where(found.str.fullmatch("[0-9]{1,15}", na=False))
            new[name] = found.astype(float if kind == "number" else "str")
        return with_columns(X, new)
