"""Parts of structured strings."""

import re

import numpy as np
import pandas as pd

from ...common.plans.step import Step, with_columns


class StringParts(Step):
    """`parts` maps a new column to (source column, regular expression, "number" or "label")."""

    def __init__(self, parts: dict[str, tuple[str, str, str]]) -> None:
        self.parts = parts

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        new, distinct = {}, {}
        for name, (source, pattern, kind) in self.parts.items():
            if source not in distinct:
                codes, texts = X[source].array.factorize()
                distinct[source] = codes, np.asarray(texts).tolist()
            codes, texts = distinct[source]
            found = [match and match[1] for match in map(re.compile(pattern).search, texts)]
            found.append(None)  # for blanks, whose code is -1
            if kind == "number":
                new[name] = np.array([whole_number(part) for part in found])[codes]
            else:
                new[name] = pd.array(found, dtype=X[source].dtype).take(codes)
        return with_columns(X, new)


def whole_number(text: str | None) -> float:
    return float(text) if text and len(text) <= 15 and text.isascii() and text.isdigit() else np.nan
