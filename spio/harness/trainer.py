"""Trains paths on folds: shares prefixes, keeps to the clock, and records what comes back."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from msgspec import convert

from spio.core.evidence import Failed
from spio.core.journal import Journal
from spio.core.plan import Plan, PlanPath, digest
from spio.core.task import Table, Task, originals_asked
from spio.harness.costs import Costs
from spio.harness.dispatch import Action, Dispatcher
from spio.harness.folds import ALL_ROWS, Folds, first_of
from spio.harness.metrics import Metric
from spio.harness.store import Features, FitStore, SharedFeatures, Trained
from spio.runtime.embeddings import embeddings_asked
from spio.runtime.errors import PlanError
from spio.runtime.model import Fit, Member
from spio.runtime.pipeline import Recipe
from spio.runtime.related.declaration import related_asked
from spio.runtime.source import declared
from spio.workers.executor import Done, Executor, Input, Job, Output, Stopped

Need = tuple[PlanPath, int]
_FITTING = "spio.harness.fitting"


class Deadlines(Protocol):
    """How long fits may take. The scheduler decides."""

    def may_start(self, expected: float) -> bool:
        """Whether a job of this many seconds would end in time."""

    def job_limit(self, path: PlanPath) -> float:
        """Beyond this many seconds, the plan itself is at fault."""

    def job_seconds(self, path: PlanPath) -> float:
        """After which a job that starts now is killed."""

    def training_seconds(self, path: PlanPath, first: bool) -> float:
        """What its model is told to keep to."""


class Trainer:
    def __init__(
        self,
        task: Task,
        table: Table,
        folds: Folds,
        metric: Metric,
        seed: int,
        executor: Executor,
        deadlines: Deadlines,
        journal: Journal,
        folder: Path,
        shared: SharedFeatures | None = None,
    ) -> None:
        self.task, self.table, self.folds, self.metric = task, table, folds, metric
        self._seed, self._executor, self._deadlines = seed, executor, deadlines
        self._journal = journal
        self._store, self._shared = FitStore(folder, shared.store if shared else None), shared
        self._fitted = cache(self._store.fitted)  # so that members share a prefix's bytes
        self._sent: set[str] = set()
        self._writing = threading.Lock()
        self.features = dict(shared.features) if shared else {}  # by prefix key and fold
        self.trained: dict[tuple[str, int], Trained] = {}  # by path key and fold
        self._failures: dict[str, Failed] = {}  # by prefix key or path key
        self._cached = set(self.features)
        self._checkpoints = (
            shared.checkpoints if shared else {}
        )  # stacks that others can go on from
        self.costs = Costs(folds, len(table), self.features, self.trained, self._cached)
        self._retried: set[tuple[str, int]] = set()
        self._active: set[tuple[str, int]] = set()
        self._discarded: set[tuple[str, int]] = set()
        self._closed = False
        self._recall()
        self._dispatcher: Dispatcher[Need] = Dispatcher(executor.jobs, self._actions)

    def train(self, needs: Iterable[Need]) -> None:
        """Return when each is trained, has failed, or cannot be finished in time."""
        self._dispatcher.meet(needs)

    def queue(self, needs: Iterable[Need]) -> None:
        self._dispatcher.queue(needs)

    def supply(self, needs: Callable[[], list[Need]]) -> None:
        """Where work comes from when the queue has none. It is called from `train` and `wait`."""
        self._dispatcher.supply = needs

    def wait(self) -> None:
        self._dispatcher.wait()

    def pending(self, need: Need) -> bool:
        return bool(self._actions(need))

    def discard(self, path: PlanPath) -> None:
        """Free the disk of a path's fitted models. Its predictions stay known."""
        for fold in self.folds.splits:
            if self.has(path, fold):
                self._discarded.add((path.key, fold))
                self._store.remove(f"model-{path.key}-{fold}")

    def make_room(self) -> None:
        self._dispatcher.make_room()

    def close(self) -> None:
        """Kill what is running, and start nothing more."""
        self._closed = True
        self._dispatcher.close(self._executor.kill)

    def constant(self, rows: int) -> np.ndarray:
        """The mean target, or the classes' shares, as the prediction for so many rows."""
        table, classes = self.table, len(self.task.classes)
        if not classes:
            return np.full(rows, np.average(table.y, weights=table.weights))
        totals = np.bincount(table.y, table.weights, classes)
        return np.tile(totals / totals.sum(), (rows, 1))

    def has(self, path: PlanPath, fold: int) -> bool:
        return (path.key, fold) in self.trained and (path.key, fold) not in self._discarded

    def loss(self, trained: Trained, fold: int) -> float:
        held, weights = self.folds.splits[fold][1], self.table.weights
        weights = None if weights is None else weights[held]
        return self.metric.loss(self.table.y[held], trained.predictions, weights)

    def failure(self, path: PlanPath) -> Failed | None:
        failed = self._failures.get(path.prefix_key) or self._failures.get(path.key)
        return failed and replace(failed, path=path)

    def recipe(self, path: PlanPath, fold: int = 0) -> Recipe:
        """Each fold has a seed of its own, so that averaging them averages over seeds too."""
        first = self.trained.get((path.key, first_of(fold))) or self.trained.get((path.key, -1))
        return Recipe(
            self.task.kind,
            len(self.task.classes),
            self.metric.name,
            dict(self.task.columns),
            (self._seed + abs(fold)) % 2**31,
            {step: plan.code for step, plan in path.steps.items()},
            {**(first.learnt if first else {}), **path.params},
            self.table.gap,
            dict(self.task.monotone),
        )

    def member(self, path: PlanPath, folds: Iterable[int], weight: float = 1.0) -> Member:
        """The path's fits on these folds, as a member of a model."""
        names = [(f"prefix-{path.prefix_key}-{k}", f"model-{path.key}-{k}") for k in folds]
        fits = tuple(Fit(*map(self._fitted, pair)) for pair in names)
        ids = {step: plan.id for step, plan in path.steps.items()}
        return Member(weight, ids, self.recipe(path), fits, path.generated)

    def rows(self, path: PlanPath, fold: int) -> Input:
        """A fold's rows, sent once for all the jobs that read them."""
        codes = [plan.code for plan in path.prefix]
        asked = originals_asked(codes, self.task.columns)
        key = f"rows-{fold}-{digest(asked, embeddings_asked(codes), related_asked(codes))}"
        key += digest(self.task.target)
        with self._writing:
            if key not in self._sent:
                table = self.table.for_plans(codes)
                everything = np.arange(len(table)), np.arange(0)
                fit, held = everything if fold == ALL_ROWS else self.folds.splits[fold]
                part = table.take(fit)
                self._executor.put(key, (part.X, part.labels, table.take(held).X))
                self._sent.add(key)
        return Input(key)

    def cache(self, path: PlanPath, fold: int) -> Input:
        """The features of a path that is trained on this fold, perhaps by an earlier attempt."""
        if (path.prefix_key, fold) not in self._cached:
            self._prepare(path, fold)
        return Input(self._key(path.prefix, fold))

    def _sharing(self, plans: Sequence[Plan]) -> SharedFeatures | None:
        """Whether other targets can use what these plans make."""
        alike = self.table.targets is not None and all(plan.shared for plan in plans)
        return self._shared if alike else None

    def _key(self, plans: Sequence[Plan], fold: int) -> str:
        shared, codes = self._sharing(plans), [(plan.code, plan.source == "llm") for plan in plans]
        return f"{digest(codes, [shared.name] if shared else self.task.target)}-{fold}"

    def _actions(self, need: Need) -> list[Action]:
        path, fold = need
        name, prefix = (path.key, fold), (path.prefix_key, fold)
        if name in self._active:
            return [(name, partial(self._train, path, fold))]
        if self.has(path, fold) or self.failure(path):
            return []
        # A first fold can cut its training short; the others must be like it, or not be at all.
        expected = 0.0 if fold == first_of(fold) else self.costs.fold_seconds(path, fold)
        if self._closed or not self._deadlines.may_start(expected):
            return []
        actions: list[Action] = []
        if fold != first_of(fold) and self._learns(path):
            actions = self._actions((path, first_of(fold)))
            if not actions and (path.key, first_of(fold)) not in self.trained:
                return []
        if prefix not in self._cached:
            return [*actions, (prefix, partial(self._prepare, path, fold))]
        return actions or [(name, partial(self._train, path, fold))]

    @staticmethod
    def _learns(path: PlanPath) -> bool:
        names = declared(path["model_selection"].code).get("LEARNS", ())
        return isinstance(names, tuple | list) and any(name not in path.params for name in names)

    def _prepare(self, path: PlanPath, fold: int) -> None:
        key = path.prefix_key
        try:
            rows, features = self.rows(path, fold), self._key(path.prefix, fold)
        except PlanError as error:  # in its SQL
            self._failures[key] = Failed(path, _least_proven(path), error.reason)
            return self._failures[key].report(self._journal)
        arguments = {
            "recipe": self.recipe(path, fold),
            "fold": rows,
            "cache": Output(features),
            "describe": fold == first_of(fold),
        }
        steps = [f"begun-{self._key(path.prefix[:n], fold)}" for n in range(1, len(path.prefix))]
        if begun := next((name for name in reversed(steps) if name in self._checkpoints), None):
            arguments["begun"] = Input(begun)
        known = all(plan.source != "user" for plan in path.prefix)
        if known and steps[1:] and steps[-1] != begun and fold in self.folds.race:
            arguments["checkpoint"] = Output(steps[-1])
        confined = any(plan.source == "llm" for plan in path.prefix)
        job = Job(
            f"{_FITTING}:prepare_features", arguments, self._deadlines.job_seconds(path), confined
        )
        ending = self._executor.run(job)
        if isinstance(ending, Stopped):
            return self._fail(key, path, fold, job, ending, _least_proven(path))
        value = {**ending.value, "seconds": ending.seconds}
        if begun:
            earlier = self._checkpoints[begun]
            value["seconds"] += earlier.seconds
            value["outputs"] = earlier.outputs | value["outputs"]
        shared = self._sharing(path.prefix)
        (shared.store if shared else self._store).put(f"prefix-{key}-{fold}", value)
        self.features[key, fold] = convert(value, Features)
        if shared:
            shared.features[key, fold] = self.features[key, fold]
        if "checkpoint" in arguments:
            self._checkpoints[steps[-1]] = self.features[key, fold]
        self._cached.add((key, fold))
        self._journal.append("features", prefix=key, fold=fold, seconds=round(ending.seconds, 3))

    def _train(self, path: PlanPath, fold: int) -> None:
        self._active.add((path.key, fold))
        try:
            features = Input(self._key(path.prefix, fold))
            allowed = self._deadlines.job_seconds(path)
            recipe = self.recipe(path, fold)
            if fold == first_of(fold):
                recipe = replace(recipe, params=dict(path.params))
            hurry = self._deadlines.training_seconds(path, fold == first_of(fold))
            arguments = {"recipe": recipe, "cache": features, "seconds": hurry}
            if self._sharing(path.prefix):
                fit = slice(None) if fold == ALL_ROWS else self.folds.splits[fold][0]
                arguments["y"] = self.table.y[fit]
            lasting = declared(path["model_selection"].code).get("LASTING") is True
            job = Job(f"{_FITTING}:train_model", arguments, allowed, path.generated, 1, lasting)
            ending = self._checked(self._executor.run(job), fold)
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
        rows, classes = len(self.folds.splits[fold][1]), len(self.task.classes)
        try:
            predictions = convert({**ending.value, "seconds": 0.0}, Trained).predictions
            if predictions.shape == ((rows, classes) if classes else (rows,)):
                np.asarray_chkfinite(predictions)
                return ending
        except (TypeError, ValueError, KeyError):
            pass
        return Stopped("error", "It gave no finite prediction for each row.", ending.seconds)

    def _record(self, path: PlanPath, fold: int, value: dict[str, Any]) -> None:
        self._store.put(f"model-{path.key}-{fold}", value)
        trained = convert(value, Trained)
        loss = math.nan if fold == ALL_ROWS else self.loss(trained, fold)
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
        self._discarded.discard((path.key, fold))

    def _fail(
        self, key: str, path: PlanPath, fold: int, job: Job, ending: Stopped, likely: str
    ) -> None:
        if ending.cause == "timeout" and job.seconds < self._deadlines.job_limit(path):
            return  # it was given only what was left of the run's time
        over = self._closed or not self._deadlines.may_start(0.0)
        if ending.cause in ("timeout", "crash") and over:
            return  # the run's time ended, which is no fault of the plan
        if ending.cause == "crash" and (key, fold) not in self._retried:
            self._retried.add((key, fold))  # something else may have killed the worker
            return
        step = ending.step if ending.step and ending.step in path.steps else likely
        self._failures[key] = Failed(path, step, ending.reason, ending.cause, ending.printed)
        self._failures[key].report(self._journal)

    def _recall(self) -> None:
        for event in self._journal.earlier:
            if event["event"] == "fold":
                key, prefix, fold = event["path"], event["prefix"], event["fold"]
                if (prefix, fold) not in self.features:
                    if (value := self._store.get(f"prefix-{prefix}-{fold}")) is None:
                        continue
                    self.features[prefix, fold] = convert(value, Features)
                if (value := self._store.get(f"model-{key}-{fold}")) is not None:
                    self.trained[key, fold] = convert(value, Trained)


def _least_proven(path: PlanPath) -> str:
    """Which step before the model to blame, when its process dies without saying."""
    newest_first = reversed(path.plans[:-2])
    culprit = max(newest_first, key=lambda plan: (plan.source != "builtin", not plan.baseline))
    return next(step for step, plan in path.steps.items() if plan is culprit)
