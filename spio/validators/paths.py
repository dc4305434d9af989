"""Probes the plans of SPIO's own paths, on a sample and each plan once."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spio.core.plan import Module, PlanPath, digest
from spio.core.task import Table, Task
from spio.runtime.pipeline import Labels, Recipe
from spio.validators.probes.compare import difference, prediction_floor
from spio.validators.sampling import sample
from spio.workers.executor import Done, Job, Stopped
from spio.workers.local import LocalExecutor

_JOBS = "spio.validators.probes.path"
_ROWS, _LEAST_ROWS, _HELD_ROWS = 300, 100, 48
_CELLS, _CHARACTERS = 30_000, 60_000
_CLASSES = 4  # a booster's cost grows with the classes
_MODEL_COLUMNS = 24  # for built-in models, which never ask for a column by name
_OUT_OF_TIME = "the probe ran out of time."

Ending = Done | Stopped


@dataclass(frozen=True)
class Problem:
    module: Module
    text: str


@dataclass(frozen=True)
class Probed:
    """What is known of one prefix or one model plan."""

    # By validator; None is a pass, and one that is absent was not checked.
    problems: Mapping[str, Problem | None] = field(default_factory=dict)
    gap: Problem | None = None  # why some were not checked
    seen: Mapping[str, Any] | None = None  # a prefix's features, for probing models


def model_key(path: PlanPath) -> str:
    """Built-in models are generic. Other code may behave differently with other columns."""
    plan = path["model_selection"]
    if plan.source == "builtin":
        return digest(plan.code)
    return digest(plan.code, plan.source, path.prefix_key)


class PathProber:
    def __init__(
        self,
        task: Task,
        table: Table,
        workers: LocalExecutor,
        recipe: Callable[[PlanPath], Recipe],
        seed: int,
        thorough: bool = False,
    ) -> None:
        """`thorough` takes more rows and every class, for code that the usual sample breaks."""
        self.prefixes: dict[str, Probed] = {}
        self.models: dict[str, Probed] = {}
        self._workers = workers
        self._recipe = recipe
        size = min(len(table), (3000 if thorough else _rows(task, table)) + _HELD_ROWS)
        rows = sample(table.y, size, seed, None if thorough else _CLASSES)
        held = np.zeros(len(rows), dtype=bool)
        held[np.random.default_rng(seed).permutation(len(rows))[:_HELD_ROWS][: size // 4 + 1]] = 1
        train = table.take(rows[~held])
        self._X, self._held = train.X, table.take(rows[held]).X
        self._labels = Labels(train.y, train.weights, train.groups, train.times)

    def probe(self, paths: Sequence[PlanPath], deadline: Callable[[PlanPath], float]) -> None:
        """Fill `prefixes` and `models` for these paths, in order, each by its `time.monotonic`."""
        prefixes: dict[str, PlanPath] = {}
        for path in paths:
            prefixes.setdefault(path.prefix_key, path)
        pool = ThreadPoolExecutor(self._workers.jobs)
        models: list[tuple[list[PlanPath], list[Future[Ending]]]] = []

        def twice(
            path: PlanPath, function: str, confined: bool, **given: Any
        ) -> list[Future[Ending]]:
            jobs = [
                Job(f"{_JOBS}:{function}", {**given, "run": run}, confined=confined)
                for run in (1, 0)  # the longer one first
            ]
            return [pool.submit(self._run, job, deadline(path)) for job in jobs][::-1]

        def start_models(prefix_key: str) -> None:
            if (seen := self.prefixes[prefix_key].seen) is None:
                return
            taken = {*self.models, *(model_key(path) for group, _ in models for path in group)}
            for group in _model_groups([p for p in paths if p.prefix_key == prefix_key], taken):
                plan = group[0]["model_selection"]
                given = _features(seen, _MODEL_COLUMNS if plan.source == "builtin" else None)
                given |= {"recipes": list(map(self._recipe, group)), "labels": self._labels}
                runs = twice(group[0], "probe_models", plan.source == "llm", **given)
                models.append((group, runs))

        try:
            started = {
                key: twice(path, "probe_prefix", _by_llm(path), **self._prefix_arguments(path))
                for key, path in prefixes.items()
                if key not in self.prefixes
            }
            for key in prefixes:
                if key in started:
                    self.prefixes[key] = _prefix_probed(*(run.result() for run in started[key]))
                start_models(key)
            for group, runs in models:
                first, second = (run.result() for run in runs)
                for at, path in enumerate(group):
                    self.models[model_key(path)] = self._model_probed(first, second, at)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _prefix_arguments(self, path: PlanPath) -> dict[str, Any]:
        builtin = all(plan.source == "builtin" for plan in path.plans[:2])
        return {
            "recipe": self._recipe(path),
            "X": self._X,
            "labels": self._labels,
            "held": self._held,
            "singles": 1 if builtin else 3,
        }

    def _run(self, job: Job, deadline: float) -> Ending:
        seconds = deadline - time.monotonic()
        if seconds < 0.05:
            return Stopped("timeout", _OUT_OF_TIME, 0.0)
        return self._workers.run(replace(job, seconds=seconds))

    def _model_probed(self, first: Ending, second: Ending, at: int) -> Probed:
        module: Module = "model_selection"
        problems: dict[str, Problem | None] = {}
        predictions = []
        for ending in (first, second):
            if isinstance(ending, Stopped):
                return Probed(problems, _gap(ending, module))
            seen = ending.value[at]
            if "error" in seen:
                return Probed(problems, Problem(module, f"it fails on a sample: {seen['error']}"))
            if "invalid" in seen:
                return Probed({"correctness": Problem(module, seen["invalid"])})
            if ending is first:
                problems["correctness"] = None
                problems["feature_pipeline"] = _problem(module, seen["problem"])
            predictions.append(seen["predictions"])
        change = difference(predictions[0], predictions[1], floor=prediction_floor(self._labels.y))
        problems["reproducibility"] = _problem(module, change and f"A second fit gives {change}.")
        return Probed(problems)


def _prefix_probed(first: Ending, second: Ending) -> Probed:
    problems: dict[str, Problem | None] = {}
    gap, seen = None, None
    for name, ending in (("leakage", second), ("feature_pipeline", first)):
        if isinstance(ending, Stopped):
            gap = _gap(ending, "feature_engineering")
        else:
            seen = ending.value
            problems[name] = _problem(seen["module"], seen["problem"])
    if isinstance(first, Done) and isinstance(second, Done):
        one, two = first.value, second.value
        change = difference(one["features"], two["features"], one["names"])
        upstream = one["preprocessed"] != two["preprocessed"]
        problems["reproducibility"] = _problem(
            "preprocessing" if upstream else "feature_engineering",
            change and f"A second fit gives {change}.",
        )
    return Probed(problems, gap, seen)


def _problem(module: Module, text: str | None) -> Problem | None:
    return Problem(module, text) if text else None


def _gap(ending: Stopped, module: Module) -> Problem:
    if ending.cause == "timeout":
        return Problem(module, _OUT_OF_TIME)
    module = "preprocessing" if ending.step == "preprocessing" else module
    return Problem(module, f"it fails on a sample, or with random labels: {ending.reason}")


def timed_out(probed: Probed) -> bool:
    return probed.gap is not None and probed.gap.text == _OUT_OF_TIME


def _by_llm(path: PlanPath) -> bool:
    return any(plan.source == "llm" for plan in path.plans[:2])


def _model_groups(paths: list[PlanPath], taken: set[str]) -> list[list[PlanPath]]:
    """Built-in models share a process. Any other gets its own, so that it can spoil no other."""
    waiting: dict[str, PlanPath] = {}
    for path in paths:
        if model_key(path) not in taken:
            waiting.setdefault(model_key(path), path)
    builtin = [path for path in waiting.values() if path["model_selection"].source == "builtin"]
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
    characters = sum(table.X[name].iloc[:_ROWS].str.len().sum() for name in texts) / _ROWS
    affordable = min(_CELLS / max(1, len(task.columns)), _CHARACTERS / max(1, characters))
    return int(np.clip(affordable, _LEAST_ROWS, _ROWS))
