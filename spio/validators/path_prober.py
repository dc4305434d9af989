"""Probes the plans of SPIO's own paths, on a sample and each plan once."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from spio.core.plan import PlanPath, digest
from spio.core.task import Table, Task
from spio.runtime.pipeline import Recipe
from spio.validators.driver import ROWS, Ending, run_probe, side_by_side, split_sample
from spio.validators.probes.compare import difference, prediction_floor
from spio.validators.probes.path import probe_models, probe_prefix
from spio.workers.executor import Done, Executor, Stopped

# These bound the gate's cost on wide tables and long texts. None is tuned.
_LEAST_ROWS, _THOROUGH_ROWS, _CELLS, _CHARACTERS = 100, 3000, 30_000, 60_000
_CLASSES = 4  # a booster's cost grows with the classes
_MODEL_COLUMNS = 24  # for built-in models, which never ask for a column by name
_MODEL = "model_selection"
_OUT_OF_TIME = "the probe ran out of time."


@dataclass(frozen=True)
class Problem:
    step: str
    text: str


@dataclass(frozen=True)
class Probed:
    """What is known of one prefix or one model plan."""

    # By validator; None is a pass, and one that is absent was not checked.
    problems: Mapping[str, Problem | None] = field(default_factory=dict)
    gap: Problem | None = None  # why some were not checked
    seen: Mapping[str, Any] | None = None  # a prefix's features, for probing models

    @property
    def timed_out(self) -> bool:
        return self.gap is not None and self.gap.text == _OUT_OF_TIME


_UNPROBED = Probed(gap=Problem(_MODEL, "the steps before the model were not checked."))


@dataclass
class _Known:
    """What probing on one sample has shown, by prefix and by model."""

    sample: dict[str, Any]
    draw: Callable[[Table], dict[str, Any]]  # the same rows, with original cells
    prefixes: dict[str, Probed] = field(default_factory=dict)
    models: dict[str, Probed] = field(default_factory=dict)

    def of(self, path: PlanPath) -> tuple[Probed, Probed]:
        return self.prefixes[path.prefix_key], self.models.get(_model_key(path), _UNPROBED)


class PathProber:
    def __init__(
        self,
        task: Task,
        table: Table,
        executor: Executor,
        recipe: Callable[[PlanPath], Recipe],
        seed: int,
    ) -> None:
        self._table, self._executor, self._recipe, self._seed = table, executor, recipe, seed
        self._known = self._draw(_rows(task, table), _CLASSES)

    def probe(
        self, paths: Sequence[PlanPath], deadlines: Mapping[str, float]
    ) -> dict[str, tuple[Probed, Probed]]:
        """Each path's prefix and model, probed in order. `deadlines` are in `time.monotonic`."""
        known = self._known
        known.prefixes = {k: part for k, part in known.prefixes.items() if not part.timed_out}
        known.models = {k: part for k, part in known.models.items() if not part.timed_out}
        self._fill(known, paths, deadlines)
        # Honest code can fail on few rows, as a projection on 400 components does.
        if broken := [path for path in paths if not path.builtin and _broke(known.of(path))]:
            thorough = self._draw(_THOROUGH_ROWS)
            self._fill(thorough, broken, deadlines)
            for path in broken:
                prefix, model = thorough.of(path)
                if not prefix.gap:
                    seen = known.of(path)[0].seen  # of the rows that later models will get
                    known.prefixes[path.prefix_key] = replace(prefix, seen=seen)
                if not model.gap:
                    known.models[_model_key(path)] = model
        return {path.key: known.of(path) for path in paths}

    def _draw(self, size: int, classes: int | None = None) -> _Known:
        draw = partial(split_sample, seed=self._seed, size=size, classes=classes)
        return _Known(draw(self._table), draw)

    def _fill(
        self, known: _Known, paths: Sequence[PlanPath], deadlines: Mapping[str, float]
    ) -> None:
        by_prefix: dict[str, list[PlanPath]] = {}
        for path in paths:
            by_prefix.setdefault(path.prefix_key, []).append(path)

        def twice(
            path: PlanPath, probe: Callable[..., Any], given: dict[str, Any], confined: bool
        ) -> list[Future[Ending]]:
            def run(number: int, end: float) -> Ending:
                seconds = end - time.monotonic()
                return run_probe(self._executor, probe, given | {"run": number}, seconds, confined)

            # The longer one first.
            return [pool.submit(run, number, deadlines[path.key]) for number in (1, 0)][::-1]

        with side_by_side(self._executor) as pool:
            started, models, taken = {}, [], set(known.models)
            for key, (path, *_) in by_prefix.items():
                if key not in known.prefixes:
                    sources = {plan.source for plan in path.prefix}
                    singles = 1 if sources == {"builtin"} else 3
                    table = self._table.for_plans(plan.code for plan in path.prefix)
                    sample = known.sample if table is self._table else known.draw(table)
                    given = sample | {"recipe": self._recipe(path), "singles": singles}
                    started[key] = twice(path, probe_prefix, given, "llm" in sources)
            for key, sharing in by_prefix.items():
                if key in started:
                    first, second = (run.result() for run in started[key])
                    known.prefixes[key] = _prefix_probed(sharing[0], first, second)
                if (seen := known.prefixes[key].seen) is None:
                    continue
                for group in _model_groups(sharing, taken):
                    source = group[0][_MODEL].source
                    given = _features(seen, _MODEL_COLUMNS if source == "builtin" else None)
                    given["recipes"] = list(map(self._recipe, group))
                    given["labels"] = known.sample["labels"]
                    models.append((group, twice(group[0], probe_models, given, source == "llm")))
                taken.update(map(_model_key, sharing))
            floor = prediction_floor(known.sample["labels"].y)
            for group, runs in models:
                first, second = (run.result() for run in runs)
                for at, path in enumerate(group):
                    known.models[_model_key(path)] = _model_probed(first, second, at, floor)


def _model_probed(first: Ending, second: Ending, at: int, floor: float) -> Probed:
    problems: dict[str, Problem | None] = {}
    predictions = []
    for ending in (first, second):
        if isinstance(ending, Stopped):
            return Probed(problems, _gap(ending, _MODEL))
        seen = ending.value[at]
        if "error" in seen:
            return Probed(problems, Problem(_MODEL, f"it fails on a sample: {seen['error']}"))
        if "invalid" in seen:
            return Probed({"correctness": Problem(_MODEL, seen["invalid"])})
        if ending is first:
            problems["correctness"] = None
            problems["feature_pipeline"] = _problem(_MODEL, seen["problem"])
        predictions.append(seen["predictions"])
    change = difference(predictions[0], predictions[1], floor=floor)
    return Probed(problems | {"reproducibility": _problem(_MODEL, change)})


def _prefix_probed(path: PlanPath, first: Ending, second: Ending) -> Probed:
    steps = list(path.steps)[:-2]
    # Where the probes name no step. The last is mostly the baseline, which only drops columns.
    suspect = ([step for step in steps if path[step].source != "builtin"] or steps)[-1]

    def blamed(step: str | None) -> str:
        return step if step and step in steps else suspect

    problems: dict[str, Problem | None] = {}
    gap, seen = None, None
    for name, ending in (("leakage", second), ("feature_pipeline", first)):
        if isinstance(ending, Stopped):
            gap = _gap(ending, blamed(ending.step))
        else:
            seen = ending.value
            problems[name] = _problem(blamed(seen["step"]), seen["problem"])
    if isinstance(first, Done) and isinstance(second, Done):
        one, two = first.value, second.value
        varies = (s for s in steps[:-1] if one["fingerprints"][s] != two["fingerprints"][s])
        change = difference(one["features"], two["features"], one["names"])
        problems["reproducibility"] = _problem(next(varies, suspect), change)
    return Probed(problems, gap, seen)


def _problem(step: str, text: str | None) -> Problem | None:
    return Problem(step, text) if text else None


def _gap(ending: Stopped, step: str) -> Problem:
    if ending.cause == "timeout":
        return Problem(step, _OUT_OF_TIME)
    return Problem(step, f"it fails on a sample, or with random labels: {ending.reason}")


def _broke(parts: tuple[Probed, Probed]) -> bool:
    """Whether the code failed under the probes, with no fault found and time to spare."""
    found = any(problem for part in parts for problem in part.problems.values())
    return not found and not any(p.timed_out for p in parts) and any(p.gap for p in parts)


def _model_key(path: PlanPath) -> str:
    """Built-in models are generic. Other code may behave differently with other columns."""
    plan = path[_MODEL]
    if plan.source == "builtin":
        return digest(plan.code)
    return digest(plan.code, plan.source, path.prefix_key)


def _model_groups(paths: list[PlanPath], taken: set[str]) -> list[list[PlanPath]]:
    """Built-in models share a process. Any other gets its own, so that it can spoil no other."""
    waiting: dict[str, PlanPath] = {}
    for path in paths:
        if _model_key(path) not in taken:
            waiting.setdefault(_model_key(path), path)
    builtin = [path for path in waiting.values() if path[_MODEL].source == "builtin"]
    groups = [[path] for path in waiting.values() if path not in builtin]
    return [*groups, builtin] if builtin else groups


def _features(seen: Mapping[str, Any], limit: int | None) -> dict[str, Any]:
    names, levels = seen["safe_names"], seen["levels"]
    count = min(len(names), limit or len(names))
    kept = np.linspace(0, len(names) - 1, count).round().astype(int)
    width = len(names) - len(levels)
    return {
        "features": seen["features"][:, kept],
        "names": [names[at] for at in kept],
        "levels": [levels[at - width] for at in kept if at >= width],
    }


def _rows(task: Task, table: Table) -> int:
    texts = [name for name, kind in task.columns.items() if kind == "text"]
    characters = sum(table.X[name].iloc[:ROWS].str.len().sum() for name in texts) / ROWS
    affordable = min(_CELLS / max(1, len(task.columns)), _CHARACTERS / max(1, characters))
    return int(np.clip(affordable, _LEAST_ROWS, ROWS))
