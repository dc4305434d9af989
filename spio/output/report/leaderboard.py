"""The leaderboard's rows, ready to show."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from spio.output.report.history import Tried
from spio.output.report.wording import known

_LEADERS = 8  # the rest are folded away, unless they are in the model


def leaderboard_rows(
    table: pd.DataFrame, route: Callable[[Any], list[Tried]]
) -> list[dict[str, Any]]:
    return [
        {
            **{key: row[key] for key in ("rank", "path", "score", "spread", "folds", "seconds")},
            "plans": route(row),
            "settings": _settings(row["params"]),
            "weight": row["weight"] if known(row["weight"]) else 0.0,
            "flag": row["status"] if row["status"] in ("failed", "rejected") else "",
            "shown": row["rank"] <= _LEADERS or row["weight"] > 0,
        }
        for row in table.to_dict("records")
    ]


def _settings(params: object) -> str:
    values = json.loads(params) if isinstance(params, str) else {}
    shown = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
    return ", ".join(shown)
