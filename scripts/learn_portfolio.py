"""Learns which settings the search tries first, and writes modules/tuning/portfolio.yaml.

    python scripts/learn_portfolio.py CACHE_FOLDER

Random points of each family's SPACE are fitted once on each table of the suite `portfolio`. Points
are then picked one by one, each for how much it improves the blend of those before it on held-out
rows, as in TabRepo (Salinas and Erickson, 2024). It takes about half an hour of one core.
"""

import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import optuna
import yaml

from spio.core.settings import Settings
from spio.data.prepare import prepare
from spio.data.sources import Card, load_suite
from spio.modules.template import render
from spio.runtime.model import Member, Model, fit_once
from spio.runtime.pipeline import Labels, Recipe
from spio.runtime.source import declared
from spio.search.space import suggest

Point = tuple[str, dict[str, Any]]  # a plan's file, and its settings

PICKS, MOST_ROWS = 30, 5000
BOOSTING = {"fit_seconds": 1.5, "learning_rate": 0.025, "most_rounds": 2500}
# How many points to draw, and the settings that size a fit.
FAMILIES: dict[str, tuple[int, dict[str, Any]]] = {
    "lightgbm_trees": (30, BOOSTING),
    "xgboost_trees": (8, BOOSTING),
    "catboost_trees": (5, {"fit_seconds": 1.5}),
    "mlp": (28, {"fit_seconds": 2.0}),
    "gaussian_process": (14, {}),
    "forest": (6, {}),
    "additive": (1, {}),
}


def code_of(file: str) -> str:
    return render(f"model_selection/plans/{file}.py")


def draw() -> list[Point]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    points = []
    for file, (count, _) in FAMILIES.items():
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        space = declared(code_of(file)).get("SPACE", {})
        points += [(file, suggest(study.ask(), space)) for _ in range(count)]
    return points


def held_out_terms(card: Card, point: Point) -> np.ndarray:
    """Each held-out row's residual, or its class's probability. A blend's are their mean."""
    dataset = card.load()
    data = prepare(str(dataset.path), dataset.apply(Settings()).data)
    task, order = data.task, np.random.default_rng(0).permutation(len(data.table))
    cut = min(MOST_ROWS, int(0.6 * len(order)))
    fit, held = data.table.take(order[:cut]), data.table.take(order[cut : cut + MOST_ROWS])
    code = {
        "preprocessing": render("preprocessing/plans/clean.py"),
        "feature_engineering": render("feature_engineering/plans/plain.py"),
        "model_selection": code_of(point[0]),
    }
    settings = FAMILIES[point[0]][1] | point[1]
    recipe = Recipe(task.kind, len(task.classes), "", task.columns, 0, code, settings)
    member = Member(1.0, {}, recipe, (fit_once(recipe, fit.X, Labels(fit.y)),))
    values = Model((member,)).predict(held.X, threads=1)
    return values[np.arange(len(held)), held.y] if task.classes else values - held.y


def log_error(terms: np.ndarray, regression: bool) -> np.ndarray:
    if regression:
        return 0.5 * np.log(np.mean(terms**2, axis=-1))
    return np.log(-np.log(terms + 1e-4).mean(axis=-1))


def joined(blend: np.ndarray, terms: np.ndarray, regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each point: the blend with it at its best weight, and that blend's log error."""
    options = np.array([blend + share * (terms - blend) for share in (0, 0.1, 0.2, 0.35, 0.6, 0.9)])
    errors = log_error(options, regression)
    return options[errors.argmin(axis=0), np.arange(len(terms))], errors.min(axis=0)


def pick(tables: list[tuple[np.ndarray, bool]], allowed: np.ndarray, count: int) -> list[int]:
    """Gains count by their root, or the few tables with large ones would decide."""
    errors = [log_error(*table) for table in tables]
    picks = [int(np.where(allowed, np.mean(errors, axis=0), np.inf).argmin())]
    blends = [terms[picks[0]] for terms, _ in tables]
    while len(picks) < count:
        options = [joined(blend, *table) for blend, table in zip(blends, tables, strict=True)]
        gains = np.mean([np.sqrt(errors.max() - errors) for _, errors in options], axis=0)
        gains[picks] = -np.inf
        picks.append(int(np.where(allowed, gains, -np.inf).argmax()))
        blends = [blend[picks[-1]] for blend, _ in options]
    return picks


def measured(cache: str) -> tuple[list[Point], list[tuple[np.ndarray, bool]]]:
    points, fit = draw(), joblib.Memory(cache, verbose=0).cache(held_out_terms)
    with joblib.parallel_config("loky", n_jobs=-1, inner_max_num_threads=1):
        return points, [
            (
                np.array(joblib.Parallel()(joblib.delayed(fit)(card, point) for point in points)),
                card.task == "regression",
            )
            for card in load_suite("portfolio")
        ]


def main(cache: str) -> None:
    points, tables = measured(cache)
    # CatBoost is an extra, so the others must do without it. Its own points come last.
    extra = np.array([file == "catboost_trees" for file, _ in points])
    picks = pick(tables, ~extra, PICKS) + pick(tables, extra, 3)
    entries: dict[str, list[dict[str, Any]]] = {}
    for plan, settings in (points[i] for i in picks if points[i][1]):
        entries.setdefault(plan.removesuffix("_trees"), []).append(settings)
    text = yaml.safe_dump(entries, default_flow_style=None, sort_keys=False, width=1000)
    file = Path(__file__).parents[1] / "modules" / "tuning" / "portfolio.yaml"
    file.write_text(f"# Written by scripts/learn_portfolio.py. The first help most.\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
