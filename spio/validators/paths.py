"""Probes the plans of SPIO's own paths, on a sample and each plan once."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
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


def model_key(path: PlanPath) -> str:
    """Built-in models are generic. Other code may behave differently with other columns."""
    plan = path[_MODEL]
    if plan.source == "builtin":
        return digest(plan.code)
    return digest(plan.code, plan.source, path.prefix_key)


class PathProber:
    def __init__(
        self,
        task: Task,
        table: Table,
        executor: Executor,
        recipe: Callable[[PlanPath], Recipe],
        seed: int,
        thorough: bool = False,
    ) -> None:
        """`thorough` takes more rows and every class, for code that the usual sample breaks."""
        self.prefixes: dict[str, Probed] = {}
        self.models: dict[str, Probed] = {}
        self._executor = executor
        self._recipe = recipe
        size, classes = (_THOROUGH_ROWS, None) if thorough else (_rows(task, table), _CLASSES)
        self._sample = split_sample(table, seed, size, classes)

    def probe(self, paths: Sequence[PlanPath], deadline: Callable[[PlanPath], float]) -> None:
        """Fill `prefixes` and `models` for these paths, in order, each by its `time.monotonic`."""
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
            return [pool.submit(run, number, deadline(path)) for number in (1, 0)][::-1]

        with side_by_side(self._executor) as pool:
            started, models, taken = {}, [], set(self.models)
            for key, (path, *_) in by_prefix.items():
                if key not in self.prefixes:
                    sources = {plan.source for plan in path.prefix}
                    singles = 1 if sources == {"builtin"} else 3
                    given = self._sample | {"recipe": self._recipe(path), "singles": singles}
                    started[key] = twice(path, probe_prefix, given, "llm" in sources)
            for key, sharing in by_prefix.items():
                if key in started:
                    first, second = (run.result() for run in started[key])
                    self.prefixes[key] = _prefix_probed(sharing[0], first, second)
                if (seen := self.prefixes[key].seen) is None:
                    continue
                for group in _model_groups(sharing, taken):
                    source = group[0][_MODEL].source
                    given = _features(seen, _MODEL_COLUMNS if source == "builtin" else None)
                    given["recipes"] = list(map(self._recipe, group))
                    given["labels"] = self._sample["labels"]
                    models.append((group, twice(group[0], probe_models, given, source == "llm")))
                taken.update(map(model_key, sharing))
            for group, runs in models:
                first, second = (run.result() for run in runs)
                for at, path in enumerate(group):
                    self.models[model_key(path)] = self._model_probed(first, second, at)

    def _model_probed(self, first: Ending, second: Ending, at: int) -> Probed:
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
        floor = prediction_floor(self._sample["labels"].y)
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


def timed_out(probed: Probed) -> bool:
    return probed.gap is not None and probed.gap.text == _OUT_OF_TIME


def _model_groups(paths: list[PlanPath], taken: set[str]) -> list[list[PlanPath]]:
    """Built-in models share a process. Any other gets its own, so that it can spoil no other."""
    waiting: dict[str, PlanPath] = {}
    for path in paths:
        if model_key(path) not in taken:
            waiting.setdefault(model_key(path), path)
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
