"""The built-in model families: when each suits a table, at what size, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from spio.modules.agent import Context
from spio.modules.template import render

_MOST_SMOOTH_COLUMNS = 400
_MOST_SMOOTH_CELLS = 3_000_000  # smooth models hold several dense inputs for each


@dataclass(frozen=True)
class Family:
    name: str
    template: str
    constants: dict[str, Any]
    seconds: float  # a fold, roughly
    promise: float  # from 0 to 1, before anything is measured
    why: str

    @property
    def code(self) -> str:
        return render(f"model_selection/plans/{self.template}.py", **self.constants)


def baseline(context: Context) -> Family:
    rows = context.rows
    leaves = 7 if rows < 1000 else 15 if rows < 10_000 else 31 if rows < 100_000 else 63
    fit_seconds = round(max(0.15, context.time.baseline), 2)
    constants = {
        "FIT_SECONDS": fit_seconds,
        "LEAVES": leaves,
        "LEAF_ROWS": min(20, max(2, rows // 50)),
    }
    why = "Boosted trees are quick and rarely far from the best, so they judge the other plans."
    return Family("lightgbm", "lightgbm_trees", constants, fit_seconds, 1.0, why)


def baseline_seconds(context: Context, rounds_times_rate: float) -> float:
    """What a fold of the baseline costs, by formula, once it is known how far it must go.

    The plan's `round_seconds` is finer, but an agent would have to import LightGBM to call it.
    """
    width, classes = len(context.features), len(context.task.classes)
    tree = 3e-4 + context.rows * (width * 2e-9 + 6e-8) + width * 2e-5
    return 0.12 + min(
        baseline(context).seconds, 10 * rounds_times_rate * tree * (classes if classes > 2 else 1)
    )


def others(context: Context) -> Iterator[Family]:
    rows, width, usual = context.rows, len(context.features), context.time.model
    constants: dict[str, Any]
    classes, small = max(1, len(context.task.classes)), context.rows < 2500
    if width <= _MOST_SMOOTH_COLUMNS and rows * width <= _MOST_SMOOTH_CELLS:
        fit_seconds = round(min(1.1 * usual, rows / 800 + 0.1), 2)
        why = "A neural network draws smooth boundaries, so its errors differ from those of trees."
        yield Family(
            "mlp",
            "mlp",
            {"FIT_SECONDS": fit_seconds},
            0.3 + fit_seconds,
            0.7 if small else 0.95,
            why,
        )

        most = max((n for n in range(500, 7001, 500) if _kernel(n) < 1.3 * usual), default=300)
        if rows <= 3 * most and classes <= 30:
            used = min(rows, most)
            why = f"At {rows} rows a Gaussian process is affordable, and it learns from few rows."
            constants = {"MOST_ROWS": most, "STEPS": 60 if usual > 1 else 30 if usual > 0.3 else 12}
            promise = 0.9 if rows <= 1.15 * most else 0.6 if rows <= 1.5 * most else 0.35
            yield Family(
                "gaussian_process", "gaussian_process", constants, 0.2 + _kernel(used), promise, why
            )

        seconds = 0.05 + rows * classes * 1e-5
        if seconds < usual:
            why = "A sum of one curve for each column cannot chase noise as trees can."
            yield Family("additive", "additive", {}, seconds, 0.85 if small else 0.5, why)

        tree = rows * (width + 10) * 2.2e-7 * classes**0.5 + 1e-3
        leaf_rows = max(1 if classes == 1 else 3, rows * classes // 6000)
        if (trees := min(100, int(0.6 * usual / tree))) >= 20:
            why = "A forest averages many deep, random trees, where boosting adds shallow ones."
            constants = {"TREES": trees // 10 * 10, "LEAF_ROWS": leaf_rows}
            yield Family("forest", "forest", constants, trees * tree, 0.65 if small else 0.58, why)

    fit_seconds = round(usual, 2)
    why = "XGBoost grows its trees level by level, on samples of the rows: a second opinion."
    constants = {"FIT_SECONDS": fit_seconds, "DEPTH": 4 if small else 6 if rows < 100_000 else 8}
    yield Family("xgboost", "xgboost_trees", constants, fit_seconds, 0.55, why)
    if context.catboost and _installed("catboost"):
        why = "CatBoost's symmetric trees resist overfitting, and it is installed."
        yield Family(
            "catboost", "catboost_trees", {"FIT_SECONDS": fit_seconds}, fit_seconds, 0.62, why
        )


def _kernel(rows: int) -> float:
    return rows**3 / 9e10 + rows**2 * 3e-8


@cache
def _installed(package: str) -> bool:
    return find_spec(package) is not None
