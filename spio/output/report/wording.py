"""Numbers and names as the report says them."""

import math
from collections.abc import Sequence
from typing import TypeGuard

MODULE_TITLES = {
    "preprocessing": "Preprocessing",
    "feature_engineering": "Feature engineering",
    "model_selection": "Model selection",
    "tuning": "Tuning",
}
METRIC_TITLES = {
    "roc_auc": "ROC AUC",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1",
    "f1_macro": "Macro F1",
    "average_precision": "Average precision",
    "rmse": "RMSE",
    "rmsle": "RMSLE",
    "mae": "MAE",
    "r2": "R²",
}
# A model's settings that no library's manual explains, under any name that they have had.
SETTING_TITLES = {
    **dict.fromkeys(("rounds_times_rate", "distance"), "boosting rounds times learning rate"),
    **dict.fromkeys(("fit_seconds", "work"), "seconds allowed for a fit"),
    **dict.fromkeys(("spline_scale", "bend"), "freedom of the splines"),
}


def known(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)


def figure(value: object, digits: int = 4) -> str:
    """Significant digits, with an exponent only for the tiny and the huge.

    >>> [figure(value) for value in (0.87, 24513.7, 1.5e-7, 0.0, None)]
    ['0.8700', '24,514', '1.5e-07', '0', 'n/a']
    """
    if not known(value):
        return "n/a"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def metric_title(name: str) -> str:
    return METRIC_TITLES.get(name, name.rpartition(":")[2])


def shown_gain(gain: float, metric: str) -> float:
    """The search compares squared errors, where RMSE and RMSLE are their roots.

    >>> round(shown_gain(0.068, "rmse"), 3)
    0.035
    """
    return 1 - math.sqrt(max(0.0, 1 - gain)) if metric in ("rmse", "rmsle") else gain


def whole_percents(shares: Sequence[float]) -> list[float]:
    """Rounded so as to add up to 1, by largest remainder.

    >>> whole_percents([0.335, 0.335, 0.33])
    [0.34, 0.33, 0.33]
    """
    floors = [math.floor(100 * share + 1e-9) for share in shares]
    order = sorted(range(len(shares)), key=lambda at: floors[at] - 100 * shares[at])
    raised = order[: 100 - sum(floors)]
    return [
        (floor + (at in raised)) / 100 or min(shares[at], 0.004) for at, floor in enumerate(floors)
    ]


def spaced(name: str) -> str:
    return name.replace("_", " ")


def percent(share: float) -> str:
    """A share that is not nothing never reads as 0%.

    >>> percent(0.25), percent(0.002)
    ('25%', '<1%')
    """
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
