"""How a plan asks for features from related tables: `RELATED_FEATURES`, from name to SQL.

They travel as extra columns after the table's own, so that all folds share them and no plan's code
ever holds a related table.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PlanError
from ..source import declared
from ..text import TEXT

DECLARATION = "RELATED_FEATURES"
SUFFIX = " (related)"

_ZERO = 1e-9  # below which a number is what rounding left of terms that cancel


def related_in(code: str) -> dict[str, str]:
    """Read from the plan's text, which runs none of it."""
    asked = declared(code).get(DECLARATION, {}) if DECLARATION in code else {}
    if not isinstance(asked, dict) or not all(type(t) is str for t in (*asked, *asked.values())):
        raise PlanError("feature_engineering", f"{DECLARATION} must map names to SQL, as text.")
    return asked


def related_asked(codes: Iterable[str]) -> dict[str, str]:
    """The SQL of these plans, by the column that it travels as."""
    return {column_of(*pair): pair[1] for code in codes for pair in related_in(code).items()}


def with_related(X: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.concat([X, pd.DataFrame(columns, index=X.index)], axis=1) if columns else X


def brought_along(frame: pd.DataFrame, wanted: Iterable[str]) -> dict[str, Any] | None:
    """A model's stored rows have their features, as do Spark's. Reading may tidy the names."""
    found = {name.rpartition("#")[2]: name for name in frame.columns} if wanted else {}
    names = {column: found.get(column.rpartition("#")[2]) for column in wanted}
    return {c: feature_values(frame[n]) for c, n in names.items()} if all(names.values()) else None


def feature_values(cells: pd.Series) -> Any:
    """Text, or rounded numbers. A sum's last digits depend on its order, and a tree could tell."""
    if cells.dtype.kind not in "biuf" and pd.api.types.infer_dtype(cells) != "boolean":
        return pd.array(cells.astype(object), dtype=TEXT)
    with np.errstate(over="ignore"):
        values = cells.astype(float).to_numpy().astype(np.float32).astype(float)
    return np.where(np.isfinite(values), np.where(abs(values) < _ZERO, 0.0, values), np.nan)


def column_of(name: str, sql: str) -> str:
    """Two plans may give one name to different SQL."""
    digest = hashlib.sha256(sql.encode(errors="replace")).hexdigest()[:8]
    return f"{name} #{digest}{SUFFIX}"


def name_of(column: str) -> str:
    """
    >>> name_of(column_of("orders: rows", "SELECT COUNT(*) FROM orders")), name_of("age")
    ('orders: rows', 'age')
    """
    return re.sub(rf" #\w{{8}}{re.escape(SUFFIX)}$", "", column)
