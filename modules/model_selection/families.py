"""The built-in model families: when each suits a table, at what size, and what it costs.

A family is a file in plans/ and a line of `_RULES`. The first paragraph of its docstring is its
rationale. It may declare a `SPACE` for Optuna to search.

The costs were set for one core of a 2 GHz Xeon. The promises, sizes and spaces were set by trial on
the tables of docs/benchmarks.md, and none was measured alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Any

from spio.modules.agent import Context
from spio.modules.template import rationale, render
from spio.runtime.source import declared

_SMALL_ROWS = 2500
_MANY_CLASSES = 30


@dataclass(frozen=True)
class Family:
    file: str  # in plans/, without .py
    seconds: float  # a fold, roughly
    promise: float  # from 0 to 1, before anything is measured
    constants: Mapping[str, Any]

    @property
    def name(self) -> str:
        return _name(self.file)

    @property
    def code(self) -> str:
        return render(f"model_selection/plans/{self.file}.py", **self.constants)

    @property
    def why(self) -> str:
        return rationale(_source(self.file))


# A rule gives a family's seconds, promise and constants for a table, or None if it does not suit.
Size = tuple[float, float, dict[str, Any]] | None


def any_table(context: Context) -> Size:
    """The rule for a plan that has no size to set."""
    return context.time.model, 0.5, {}


def _lightgbm(context: Context) -> tuple[float, float, dict[str, Any]]:
    rows, seconds = context.rows, round(max(0.15, context.time.baseline), 2)
    leaves = 7 if rows < 1000 else 15 if rows < 10_000 else 31 if rows < 100_000 else 63
    least = min(20, max(2, rows // 50))
    return seconds, 1.0, {"FIT_SECONDS": seconds, "LEAVES": leaves, "LEAF_ROWS": least}


def _mlp(context: Context) -> Size:
    if _too_large_for_dense_inputs(context):
        return None
    seconds = round(min(1.1 * context.time.model, context.rows / 800 + 0.1), 2)
    return 0.3 + seconds, 0.7 if context.rows < _SMALL_ROWS else 0.95, {"FIT_SECONDS": seconds}


def _gaussian_process(context: Context) -> Size:
    def cost(rows: int) -> float:
        return rows**3 / 9e10 + rows**2 * 3e-8

    rows, usual, row_in_cells = context.rows, context.time.model, 1e-4
    whole = max((n for n in range(500, 4001, 500) if cost(n) < 0.7 * usual), default=500)
    most = int(max(whole, min(60_000, round(0.8 * usual / row_in_cells, -3))))
    many = len(context.task.classes) > _MANY_CLASSES
    if _too_large_for_dense_inputs(context) or rows > 3 * most or many:
        return None
    step = 0.002 + min(rows, 350) ** 2 * 7e-8 + min(rows, most, 30_000) * 4e-7
    steps = max(10, min(40 + rows // 100, 200, int(0.45 * usual / step)))
    mixing = 0.05 if rows > 300 * len(context.features) else 0.0
    constants = {"MOST_ROWS": most, "WHOLE_ROWS": whole, "STEPS": steps, "MIXING": mixing}
    seconds = cost(rows) if rows <= whole else min(rows, most) * row_in_cells
    return 0.15 + steps * step + seconds, 0.9 if rows <= 1.5 * most else 0.35, constants


def _discriminant(context: Context) -> Size:
    wanted = len(context.task.classes) >= 10 and not _too_many_classes_to_boost(context)
    return (0.1 + context.rows * 2e-5, 0.9, {}) if wanted else None


def _additive(context: Context) -> Size:
    width = max(1, len(context.features) / 25)
    seconds = 0.05 + context.rows * max(1, len(context.task.classes)) * width * 1e-5
    if _too_large_for_dense_inputs(context) or seconds >= context.time.model:
        return None
    return seconds, 0.85 if context.rows < _SMALL_ROWS else 0.5, {}


def _forest(context: Context) -> Size:
    rows, classes = context.rows, max(1, len(context.task.classes))
    tree = rows * (len(context.features) + 10) * 2.2e-7 * classes**0.5 + 1e-3
    trees = min(100, int(0.6 * context.time.model / tree))
    if _too_large_for_dense_inputs(context) or trees < 20 or classes > _MANY_CLASSES:
        return None
    leaf_rows = max(1 if classes == 1 else 3, rows * classes // 6000)
    promise = 0.65 if rows < _SMALL_ROWS else 0.58
    return trees * tree, promise, {"TREES": trees // 10 * 10, "LEAF_ROWS": leaf_rows}


def _xgboost(context: Context) -> Size:
    seconds = round(context.time.model, 2)
    depth = 4 if context.rows < _SMALL_ROWS else 6 if context.rows < 100_000 else 8
    size = seconds, 0.55, {"FIT_SECONDS": seconds, "DEPTH": depth}
    return None if _too_many_classes_to_boost(context) else size


def _catboost(context: Context) -> Size:
    seconds = round(context.time.model, 2)
    wanted = context.catboost and find_spec("catboost") and not _too_many_classes_to_boost(context)
    return (seconds, 0.62, {"FIT_SECONDS": seconds}) if wanted else None


def _foundation(context: Context) -> Size:
    """A GPU is guessed to be thirty times as fast. A confined worker could not read the weights."""
    generated = any(plan.source == "llm" for plan in context.base.plans)
    if not (context.foundation and find_spec("tabicl")) or generated:
        return None
    rows, width = context.rows, len(context.features)
    view = rows * (1e-3 + width * 5e-5 + rows * 5e-7) / (30 if which("nvidia-smi") else 1)
    views = min(8, int(3 * context.time.model / view))
    suits = views and width <= 500 and len(context.task.classes) <= 10
    return (views * view, 0.92, {"MOST_ROWS": 2 * rows, "VIEWS": views}) if suits else None


def _too_many_classes_to_boost(context: Context) -> bool:
    """Each class takes trees of its own, and fewer than fifty rounds learn little."""
    classes = len(context.task.classes)
    seconds = 50 * classes * _tree_seconds(context.rows, len(context.task.columns))
    return classes > _MANY_CLASSES and seconds > context.time.model


def _tree_seconds(rows: int, width: int) -> float:
    """The LightGBM plan's `round_seconds` is finer, but calling it would import LightGBM."""
    return 3e-4 + rows * (width * 2e-9 + 6e-8) + width * 2e-5


def _too_large_for_dense_inputs(context: Context) -> bool:
    width = len(context.features)
    return width > 400 or context.rows * width > 3_000_000


_BASELINE = "lightgbm_trees"
_RULES: dict[str, Callable[[Context], Size]] = {
    "mlp": _mlp,
    "gaussian_process": _gaussian_process,
    "discriminant": _discriminant,
    "additive": _additive,
    "forest": _forest,
    "xgboost_trees": _xgboost,
    "catboost_trees": _catboost,
    "foundation": _foundation,
}


def baseline(context: Context) -> Family:
    if _too_many_classes_to_boost(context):
        return Family("discriminant", 0.0, 1.0, {})
    return Family(_BASELINE, *_lightgbm(context))


def others(context: Context) -> list[Family]:
    barred = not_monotone() if context.task.monotone else ()
    rules = {file: rule for file, rule in _RULES.items() if _name(file) not in barred}
    return [Family(file, *size) for file, rule in rules.items() if (size := rule(context))]


def not_monotone() -> list[str]:
    return [name for name, constants in _DECLARED.items() if not constants.get("MONOTONE")]


def baseline_seconds(context: Context, rounds_times_rate: float) -> float:
    """What a fold of LightGBM costs, by formula, once it is known how far it must boost."""
    tree, classes = _tree_seconds(context.rows, len(context.features)), len(context.task.classes)
    seconds = 10 * rounds_times_rate * tree * (classes if classes > 2 else 1)
    return 0.12 + min(_lightgbm(context)[0], seconds)


def space_of(family: str, rows: int) -> dict[str, dict[str, Any]]:
    space = _DECLARED.get(family, {}).get("SPACE", {})
    highs = {"num_leaves": max(8, rows // 40), "min_data_in_leaf": max(4, rows // 15)}
    return {  # a small table cannot fill large trees
        name: span | {"high": min(span["high"], highs[name])} if name in highs else span
        for name, span in space.items()
    }


def _name(file: str) -> str:
    return file.removesuffix("_trees")  # which keeps a file from having its library's name


def _source(file: str) -> str:
    return (Path(__file__).with_name("plans") / f"{file}.py").read_text(encoding="utf-8")


_DECLARED = {_name(file): declared(_source(file)) for file in (_BASELINE, *_RULES)}
