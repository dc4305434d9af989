"""The built-in model families: when each suits a table, at what size, and what it costs.

A family is a file in plans/ and a line of `_RULES`. The first paragraph of its docstring is its
rationale. It may declare a `SPACE` for Optuna to search, and `VARIANTS` that are worth one try
each: (name, settings, reason).

The costs were set for one core of a 2 GHz Xeon. The promises, sizes and spaces were set by trial on
the tables of docs/benchmarks.md, and none was measured alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spio.core.source import declared
from spio.modules.agent import Context
from spio.modules.template import rationale, render

_SMALL_ROWS = 2500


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

    rows, usual = context.rows, context.time.model
    most = max((n for n in range(500, 7001, 500) if cost(n) < 1.3 * usual), default=300)
    if _too_large_for_dense_inputs(context) or rows > 3 * most or len(context.task.classes) > 30:
        return None
    promise = 0.9 if rows <= 1.15 * most else 0.6 if rows <= 1.5 * most else 0.35
    # 12 steps of 400 rows came within 2% of 30 of 500 on eight tables, and lost 30% on a ninth.
    sample = min(rows, 500 if usual > 1 else 400)
    step = 0.002 + sample**2 * 5e-8
    steps = max(10, min(40, int(0.22 * usual / step)))
    constants = {"MOST_ROWS": most, "STEPS": steps, "STEP_ROWS": sample}
    return 0.15 + steps * step + cost(min(rows, most)), promise, constants


def _additive(context: Context) -> Size:
    seconds = 0.05 + context.rows * max(1, len(context.task.classes)) * 1e-5
    if _too_large_for_dense_inputs(context) or seconds >= context.time.model:
        return None
    return seconds, 0.85 if context.rows < _SMALL_ROWS else 0.5, {}


def _forest(context: Context) -> Size:
    rows, classes = context.rows, max(1, len(context.task.classes))
    tree = rows * (len(context.features) + 10) * 2.2e-7 * classes**0.5 + 1e-3
    trees = min(100, int(0.6 * context.time.model / tree))
    if _too_large_for_dense_inputs(context) or trees < 20:
        return None
    leaf_rows = max(1 if classes == 1 else 3, rows * classes // 6000)
    promise = 0.65 if rows < _SMALL_ROWS else 0.58
    return trees * tree, promise, {"TREES": trees // 10 * 10, "LEAF_ROWS": leaf_rows}


def _xgboost(context: Context) -> Size:
    seconds = round(context.time.model, 2)
    depth = 4 if context.rows < _SMALL_ROWS else 6 if context.rows < 100_000 else 8
    return seconds, 0.55, {"FIT_SECONDS": seconds, "DEPTH": depth}


def _catboost(context: Context) -> Size:
    seconds = round(context.time.model, 2)
    wanted = context.catboost and find_spec("catboost")
    return (seconds, 0.62, {"FIT_SECONDS": seconds}) if wanted else None


def _too_large_for_dense_inputs(context: Context) -> bool:
    width = len(context.features)
    return width > 400 or context.rows * width > 3_000_000


_BASELINE = "lightgbm_trees"
_RULES: dict[str, Callable[[Context], Size]] = {
    "mlp": _mlp,
    "gaussian_process": _gaussian_process,
    "additive": _additive,
    "forest": _forest,
    "xgboost_trees": _xgboost,
    "catboost_trees": _catboost,
}


def baseline(context: Context) -> Family:
    return Family(_BASELINE, *_lightgbm(context))


def others(context: Context) -> list[Family]:
    return [Family(file, *size) for file, rule in _RULES.items() if (size := rule(context))]


def baseline_seconds(context: Context, rounds_times_rate: float) -> float:
    """What a fold of the baseline costs, by formula, once it is known how far it must boost.

    The plan's `round_seconds` is finer, but an agent would have to import LightGBM to call it.
    """
    width, classes = len(context.features), len(context.task.classes)
    tree = 3e-4 + context.rows * (width * 2e-9 + 6e-8) + width * 2e-5
    seconds = 10 * rounds_times_rate * tree * (classes if classes > 2 else 1)
    return 0.12 + min(baseline(context).seconds, seconds)


def space_of(family: str, rows: int) -> dict[str, dict[str, Any]]:
    space = _DECLARED.get(family, {}).get("SPACE", {})
    highs = {"num_leaves": max(8, rows // 40), "min_data_in_leaf": max(4, rows // 15)}
    return {  # a small table cannot fill large trees
        name: span | {"high": min(span["high"], highs[name])} if name in highs else span
        for name, span in space.items()
    }


def lightgbm_starts(rows: int) -> list[dict[str, Any]]:
    """Four corners that between them suit most tables. The first is the best on average."""
    leaves, least = max(8, min(48, rows // 100)), min(20, max(3, rows // 60))
    corners = [
        (leaves, max(2, least // 3), 0.5, 0.8, 1.0, False),
        (max(4, leaves // 4), least, 0.4, 0.8, 5.0, False),
        (max(6, leaves // 2), least, 0.7, 0.9, 2.0, True),
        (leaves, max(2, least // 4), 0.9, 1.0, 1.0, True),
    ]
    return [dict(zip(space_of("lightgbm", rows), corner, strict=True)) for corner in corners]


def _name(file: str) -> str:
    return file.removesuffix("_trees")  # which keeps a file from having its library's name


def _source(file: str) -> str:
    return (Path(__file__).with_name("plans") / f"{file}.py").read_text(encoding="utf-8")


_DECLARED = {_name(file): declared(_source(file)) for file in (_BASELINE, *_RULES)}
VARIANTS = {name: found["VARIANTS"] for name, found in _DECLARED.items() if "VARIANTS" in found}
