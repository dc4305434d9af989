"""Adding columns."""

from typing import Any

import pandas as pd


def with_columns(X: pd.DataFrame, new: dict[str, Any]) -> pd.DataFrame:
    fresh = {name: values for name, values in new.items() if name not in X.columns}
    return pd.concat([X, pd.DataFrame(fresh, index=X.index)], axis=1)
