"""What to tune in each built-in model family, as data."""

from typing import Any

Space = dict[str, dict[str, Any]]


def _log(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


def space_of(family: str, rows: int) -> Space:
    leaves = max(8, min(128, rows // 40))
    spaces: dict[str, Space] = {
        "lightgbm": {
            "num_leaves": _log(3, leaves),
            "min_data_in_leaf": _log(2, max(4, min(120, rows // 15))),
            "feature_fraction": {"low": 0.15, "high": 1.0},
            "bagging_fraction": {"low": 0.5, "high": 1.0},
            "lambda_l2": _log(0.1, 30.0),
            "extra_trees": {"choices": [False, True]},
        },
        "xgboost": {
            "max_depth": {"low": 2, "high": 9},
            "min_child_weight": _log(0.3, 30.0),
            "colsample_bylevel": {"low": 0.15, "high": 1.0},
            "subsample": {"low": 0.5, "high": 1.0},
            "reg_lambda": _log(0.1, 30.0),
        },
        "mlp": {
            "dropout": {"low": 0.0, "high": 0.4},
            "learning_rate": _log(0.001, 0.01),
            "decay": _log(0.02, 3.0),
            "spline_scale": {"choices": [0.0, 0.4, 1.0, 2.0]},
            "depth": {"low": 1, "high": 3},
        },
        "forest": {"leaf_rows": _log(1, 20), "max_features": {"low": 0.1, "high": 1.0}},
    }
    return spaces.get(family, {})


def lightgbm_starts(rows: int) -> list[dict[str, Any]]:
    """Four corners that between them suit most tables. The first is the best on average."""
    names = tuple(space_of("lightgbm", rows))
    leaves, least = max(8, min(48, rows // 100)), min(20, max(3, rows // 60))
    corners = [
        (leaves, max(2, least // 3), 0.5, 0.8, 1.0, False),
        (max(4, leaves // 4), least, 0.4, 0.8, 5.0, False),
        (max(6, leaves // 2), least, 0.7, 0.9, 2.0, True),
        (leaves, max(2, least // 4), 0.9, 1.0, 1.0, True),
    ]
    return [dict(zip(names, corner, strict=True)) for corner in corners]


# Settings worth one try each, for families whose fits are too dear, or too alike, for a search.
VARIANTS: dict[str, list[tuple[str, dict[str, Any], str]]] = {
    "mlp": [
        (
            "sharper",
            {"spline_scale": 1.5, "dropout": 0.0, "decay": 0.3},
            "larger ramps and no dropout suit a target that can be learnt closely",
        ),
        (
            "smoother",
            {
                "smooth": True,
                "spline_scale": 0.0,
                "dropout": 0.02,
                "decay": 0.3,
                "depth": 3,
                "width": 96,
            },
            "rounded units and no ramps suit a target that follows a formula",
        ),
        (
            "deeper",
            {"smooth": True, "dropout": 0.02, "decay": 0.3, "depth": 3, "learning_rate": 0.01},
            "a third layer of rounded units can follow how columns act together",
        ),
    ],
    "gaussian_process": [
        ("rough", {"rough": True}, "a rougher kernel follows steps and near twins better")
    ],
}
