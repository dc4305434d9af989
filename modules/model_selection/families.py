"""The built-in model families: when each suits a table, at what size, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from spio.modules.agent import Brief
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
        return render(f"model_selection/{self.template}.py", **self.constants)


def baseline(brief: Brief) -> Family:
    rows = brief.rows
    leaves = 7 if rows < 1000 else 15 if rows < 10_000 else 31 if rows < 100_000 else 63
    work = round(max(0.15, (0.03 if rows < 100_000 else 0.05) * brief.pace), 2)
    constants = {"WORK": work, "LEAVES": leaves, "LEAF_ROWS": min(20, max(2, rows // 50))}
    why = "Boosted trees are quick and rarely far from the best, so they judge the other plans."
    return Family("lightgbm", "lightgbm_trees", constants, work, 1.0, why)


def baseline_seconds(brief: Brief, distance: float) -> float:
    """What a fold of the baseline costs, by formula, once it is known how far it must go.

    The plan's `round_seconds` is finer, but an agent would have to import LightGBM to call it.
    """
    width, classes = len(brief.features), len(brief.task.classes)
    tree = 3e-4 + brief.rows * (width * 2e-9 + 6e-8) + width * 2e-5
    return 0.12 + min(
        baseline(brief).seconds, 10 * distance * tree * (classes if classes > 2 else 1)
    )


def others(brief: Brief) -> Iterator[Family]:
    rows, width, pace = brief.rows, len(brief.features), brief.pace
    constants: dict[str, Any]
    classes, small = max(1, len(brief.task.classes)), brief.rows < 2500
    if width <= _MOST_SMOOTH_COLUMNS and rows * width <= _MOST_SMOOTH_CELLS:
        work = round(min(0.11 * pace, rows / 800 + 0.1), 2)
        why = "A neural network draws smooth boundaries, so its errors differ from those of trees."
        yield Family("network", "network", {"WORK": work}, 0.3 + work, 0.7 if small else 0.95, why)

        most = max((n for n in range(500, 7001, 500) if _kernel(n) < 0.13 * pace), default=300)
        if rows <= 3 * most and classes <= 30:
            used = min(rows, most)
            why = f"At {rows} rows a Gaussian process is affordable, and it learns from few rows."
            constants = {"MOST_ROWS": most, "STEPS": 60 if pace > 10 else 30 if pace > 3 else 12}
            promise = 0.9 if rows <= 1.15 * most else 0.6 if rows <= 1.5 * most else 0.35
            yield Family("kernel", "kernel", constants, 0.2 + _kernel(used), promise, why)

        seconds = 0.05 + rows * classes * 1e-5
        if seconds < 0.1 * pace:
            why = "A sum of one curve for each column cannot chase noise as trees can."
            yield Family("additive", "additive", {}, seconds, 0.85 if small else 0.5, why)

        tree = rows * (width + 10) * 2.2e-7 * classes**0.5 + 1e-3
        leaf_rows = max(1 if classes == 1 else 3, rows * classes // 6000)
        if (trees := min(100, int(0.06 * pace / tree))) >= 20:
            why = "A forest averages many deep, random trees, where boosting adds shallow ones."
            constants = {"TREES": trees // 10 * 10, "LEAF_ROWS": leaf_rows}
            yield Family("forest", "forest", constants, trees * tree, 0.65 if small else 0.58, why)

    work = round(0.1 * pace, 2)
    why = "XGBoost grows its trees level by level, on samples of the rows: a second opinion."
    constants = {"WORK": work, "DEPTH": 4 if small else 6 if rows < 100_000 else 8}
    yield Family("xgboost", "xgboost_trees", constants, work, 0.55, why)
    if brief.catboost and _installed("catboost"):
        why = "CatBoost's symmetric trees resist overfitting, and it is installed."
        yield Family("catboost", "catboost_trees", {"WORK": work}, work, 0.62, why)


def _kernel(rows: int) -> float:
    return rows**3 / 9e10 + rows**2 * 3e-8


@cache
def _installed(package: str) -> bool:
    return find_spec(package) is not None
