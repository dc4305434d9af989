"""Trains paths on folds: shares prefixes, keeps to the clock, and records what comes back."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spio.core.evidence import Failed
from spio.core.journal import Journal
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.source import declared
from spio.core.task import Table, Task
from spio.harness.costs import Costs
from spio.harness.dispatch import Dispatcher, Step
from spio.harness.folds import ALL_ROWS, Folds, first_of
from spio.harness.metrics import Metric
from spio.harness.records import Features, Trained
from spio.harness.store import Store
from spio.runtime.model import Fit
from spio.runtime.pipeline import Labels, Recipe
from spio.workers.executor import Done, Input, Job, Output, Stopped
from spio.workers.local import LocalExecutor

Need = tuple[PlanPath, int]
_FITTING = "spio.harness.fitting"
_LONGEST = 86_400.0  # seconds


@dataclass
class Limits:
    left: Callable[[], float]  # until all work must have ended
    job_seconds: float  # so that no plan can take the whole budget
    vital: bool = True  # while true, jobs hurry at the deadline but are not stopped


class Trainer:
    def __init__(
        self,
        task: Task,
        table: Table,
        folds: Folds,
        metric: Metric,
        seed: int,
        workers: LocalExecutor,
        limits: Limits,
        journal: Journal,
        folder: Path,
    ) -> None:
        self._task, self._table, self._folds, self._metric = task, table, folds, metric
        self._seed, self._workers, self._limits, self._journal = seed, workers, limits, journal
        self._store = Store(folder)
        self._sent: set[int] = set()
        self._writing = threading.Lock()
        self.features: dict[tuple[str, int], Features] = {}  # by prefix key and fold
        self.trained: dict[tuple[str, int], Trained] = {}  # by path key and fold
        self._failures: dict[str, Failed] = {}  # by prefix key or path key
        self._cached: set[tuple[str, int]] = set()
        self.costs = Costs(folds, len(table), self.features, self.trained, self._cached)
        self._retried: set[tuple[str, int]] = set()
        self._active: set[tuple[str, int]] = set()
        self._recall()
        self._dispatcher: Dispatcher[Need] = Dispatcher(workers.jobs, self._steps)

    def train(self, needs: Iterable[Need]) -> None:
        """Return when each is trained, has failed, or cannot be finished in time."""
        self._dispatcher.meet(needs)

    def queue(self, needs: Iterable[Need]) -> None:
        self._dispatcher.queue(needs)

    def make_room(self) -> None:
        self._dispatcher.make_room()

    def stop(self) -> None:
        """Kill what is running, and start nothing more."""
        self._limits.left, self._limits.vital = lambda: 0.0, False
        self._dispatcher.close(self._workers.kill)

    def close(self) -> None:
        self.stop()

    def failure(self, path: PlanPath) -> Failed | None:
        failed = self._failures.get(path.prefix_key) or self._failures.get(path.key)
        return failed and replace(failed, path=path)

    def recipe(self, path: PlanPath, fold: int = 0) -> Recipe:
        """Each fold has a seed of its own, so that averaging them averages over seeds too."""
        first = self.trained.get((path.key, first_of(fold))) or self.trained.get((path.key, -1))
        return Recipe(
            self._task.kind,
            len(self._task.classes),
            self._metric.name,
            dict(self._task.columns),
            (self._seed + abs(fold)) % 2**31,
            {step: plan.code for step, plan in path.steps.items()},
            {**(first.learnt if first else {}), **path.params},
        )

    def fit(self, path: PlanPath, fold: int) -> Fit:
        prefix = self._store.fitted(f"prefix-{path.prefix_key}-{fold}")
        return Fit(prefix, self._store.fitted(f"model-{path.key}-{fold}"))

    def _steps(self, need: Need) -> list[Step]:
        path, fold = need
        name, prefix = (path.key, fold), (path.prefix_key, fold)
        if name in self._active:
            return [(name, partial(self._train, path, fold))]
        if name in self.trained or self.failure(path):
            return []
        # A first fold can cut its training short; the others must be like it, or not be at all.
        expected = 0.0 if fold == first_of(fold) else self.costs.fold_seconds(path, fold)
        if not self._limits.vital and self._limits.left() <= expected + 0.1:
            return []
        steps: list[Step] = []
        if fold != first_of(fold) and self._learns(path):
            steps = self._steps((path, first_of(fold)))
            if not steps and (path.key, first_of(fold)) not in self.trained:
                return []
        if prefix not in self._cached:
            return [*steps, (prefix, partial(self._prepare, path, fold))]
        return steps or [(name, partial(self._train, path, fold))]

    @staticmethod
    def _learns(path: PlanPath) -> bool:
        names = declared(path["model_selection"].code).get("LEARNS", ())
        return isinstance(names, tuple | list) and any(name not in path.params for name in names)

    def _prepare(self, path: PlanPath, fold: int) -> None:
        key = path.prefix_key
        rows, cache = self._rows(fold), f"{key}-{fold}"
        arguments = {
            "recipe": self.recipe(path, fold),
            "fold": rows,
            "cache": Output(cache),
            "describe": fold == first_of(fold),
        }
        confined = any(plan.source == "llm" for plan in path.plans[:2])
        job = Job(f"{_FITTING}:prepare_features", arguments, self._allowed(path), confined)
        ending = self._workers.run(job)
        if isinstance(ending, Stopped):
            return self._fail(key, path, fold, job, ending, _least_proven(path.plans[:2]))
        value = {**ending.value, "seconds": ending.seconds}
        self._store.put(f"prefix-{key}-{fold}", value)
        self.features[key, fold] = Features.of(value)
        self._cached.add((key, fold))
        self._journal.append("features", prefix=key, fold=fold, seconds=round(ending.seconds, 3))

    def _train(self, path: PlanPath, fold: int) -> None:
        self._active.add((path.key, fold))
        try:
            cache, allowed = Input(f"{path.prefix_key}-{fold}"), self._allowed(path)
            recipe = self.recipe(path, fold)
            if fold == first_of(fold):
                recipe = replace(recipe, params=dict(path.params))
            share, least = (
                0.8 if fold == first_of(fold) else 0.92,
                0.7 if self._limits.vital else 0.1,
            )
            hurry = max(share * min(allowed, self._limits.left()) - 0.1, least)
            arguments = {"recipe": recipe, "cache": cache, "seconds": hurry}
            job = Job(f"{_FITTING}:train_model", arguments, allowed, path.generated)
            ending = self._checked(self._workers.run(job), fold)
            if isinstance(ending, Stopped):
                self._fail(path.key, path, fold, job, ending, "model_selection")
            else:
                self._record(path, fold, {**ending.value, "seconds": ending.seconds})
        finally:
            self._active.discard((path.key, fold))

    def _checked(self, ending: Done | Stopped, fold: int) -> Done | Stopped:
        """The worker checks its output too, but plan code runs in that process."""
        if isinstance(ending, Stopped) or fold == ALL_ROWS:
            return ending
        rows, classes = len(self._folds.splits[fold][1]), len(self._task.classes)
        try:
            predictions = Trained.of({**ending.value, "seconds": 0.0}).predictions
            if predictions.shape == ((rows, classes) if classes else (rows,)):
                np.asarray_chkfinite(predictions)
                return ending
        except (TypeError, ValueError, KeyError):
            pass
        return Stopped("error", "It gave no finite prediction for each row.", ending.seconds)

    def _record(self, path: PlanPath, fold: int, value: dict[str, Any]) -> None:
        self._store.put(f"model-{path.key}-{fold}", value)
        trained, loss = Trained.of(value), math.nan
        if fold != ALL_ROWS:
            held, weights = self._folds.splits[fold][1], self._table.weights
            weights = None if weights is None else weights[held]
            loss = self._metric.loss(self._table.y[held], trained.predictions, weights)
        self._journal.append(
            "fold",
            path=path.key,
            prefix=path.prefix_key,
            plans=path.ids,
            params=dict(path.params),
            fold=fold,
            loss=loss if math.isfinite(loss) else None,
            seconds=round(trained.seconds, 3),
        )
        self.trained[path.key, fold] = trained

    def _fail(
        self, key: str, path: PlanPath, fold: int, job: Job, ending: Stopped, likely: Module
    ) -> None:
        if ending.cause == "timeout" and job.seconds < self._most_seconds(path):
            return  # it was given only what was left of the run's time
        if ending.cause in ("timeout", "crash") and self._limits.left() <= 0.1:
            if not self._limits.vital:
                return  # the run's time ended, which is no fault of the plan
        elif ending.cause == "crash" and (key, fold) not in self._retried:
            self._retried.add((key, fold))  # something else may have killed the worker
            return
        module = next((name for name in MODULES if name == ending.step), likely)
        self._failures[key] = Failed(path, module, ending.reason, ending.cause, ending.printed)
        self._journal.append(
            "failure",
            path=path.key,
            plans=path.ids,
            module=module,
            cause=ending.cause,
            reason=ending.reason,
        )

    def _allowed(self, path: PlanPath) -> float:
        limits = self._limits
        return _LONGEST if limits.vital else min(limits.left(), self._most_seconds(path))

    def _most_seconds(self, path: PlanPath) -> float:
        """Built-in plans size themselves to the budget; others may run for ever."""
        builtin = all(plan.source == "builtin" for plan in path.plans)
        return _LONGEST if builtin else self._limits.job_seconds

    def _rows(self, fold: int) -> Input:
        """A fold's rows, sent once for all the jobs that read them."""
        key, table = f"rows-{fold}", self._table
        with self._writing:
            if fold not in self._sent:
                everything = np.arange(len(table)), np.arange(0)
                fit, held = everything if fold == ALL_ROWS else self._folds.splits[fold]
                part = table.take(fit)
                labels = Labels(part.y, part.weights, part.groups, part.times)
                self._workers.put(key, (part.X, labels, table.take(held).X))
                self._sent.add(fold)
        return Input(key)

    def _recall(self) -> None:
        for event in self._journal.earlier:
            if event["event"] == "fold":
                key, prefix, fold = event["path"], event["prefix"], event["fold"]
                if (prefix, fold) not in self.features:
                    if (value := self._store.get(f"prefix-{prefix}-{fold}")) is None:
                        continue
                    self.features[prefix, fold] = Features.of(value)
                if (value := self._store.get(f"model-{key}-{fold}")) is not None:
                    self.trained[key, fold] = Trained.of(value)


def _least_proven(plans: tuple[Plan, ...]) -> Module:
    """Whom to blame when a process dies without saying."""
    return max(
        reversed(plans), key=lambda plan: (plan.source != "builtin", not plan.baseline)
    ).module
