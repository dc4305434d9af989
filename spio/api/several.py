"""`data.targets`: a search for each target in turn, on common folds and features.

Each has a run folder of its own under targets/. Features are fitted to all the targets at once,
so the first search pays for them, and what one target says of a row helps with the others.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from spio.api.attempt import Attempt, begin, open_journal
from spio.api.finishing import Finisher, seconds_to_finish, submission_of
from spio.api.inputs import FitInputs, Frames, read_inputs
from spio.api.refit import pinned
from spio.core.budget import Budget
from spio.core.journal import Event, Journal
from spio.core.plan import PlanPath, digest
from spio.core.settings import Settings
from spio.core.settings.data import read_options
from spio.data.prepare import read_hints, related_sources
from spio.data.submission import Submission
from spio.data.target import read_target
from spio.harness.folds import make_folds
from spio.harness.metrics import METRICS
from spio.harness.predicting import predict
from spio.harness.speed import measure_speed
from spio.harness.store import FitStore, SharedFeatures
from spio.output.lock import abandon, remove_work
from spio.output.run_folder import Run
from spio.output.several import write_whole
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable, Source, read_table
from spio.runtime.io.writing import write_table
from spio.runtime.phrases import quoted
from spio.runtime.predictor import TARGETS
from spio.runtime.targets import common_hints, target_matrix
from spio.search.result import SearchResult
from spio.search.scheduler import Capacity, target_seconds
from spio.search.setup import executor_for
from spio.search.siblings import Siblings, joint_strata
from spio.search.start import Start
from spio.workers.executor import Executor

_SHOWN = ("stage", "best", "fold")  # of a target's events, those that listeners get


@dataclass(frozen=True)
class Part:
    settings: Settings
    inputs: FitInputs
    kin: int = 0  # the first part with the same rows and columns


@dataclass(frozen=True)
class Several:
    parts: list[Part]
    source: Source
    test: RawTable | None
    most_rows: int | None
    retrain: bool

    @classmethod
    def read(
        cls,
        source: Source,
        settings: Settings,
        most_rows: int | None,
        frames: Frames,
        retrain: bool,
    ) -> Self:
        data, parts, test = settings.data, [], None
        raw = read_table(source, read_options(data), read_hints(data, settings.budget.memory_gb))
        for own in _settings_for_each(settings, raw):
            own = pinned(own, raw) if retrain else own
            parts.append(Part(own, read_inputs(source, own, most_rows, frames, raw)))
        if data.test is not None:
            schemas = [part.inputs.data.schema for part in parts]
            test = read_table(data.test, read_options(data), common_hints(schemas))
            test = replace(test, warnings=[*test.warnings, *schemas[0].conform(test)[1]])
        return cls(_related(parts, raw), source, test, most_rows, retrain)

    def fit(
        self,
        folder: Path,
        settings: Settings,
        budget: Budget,
        listeners: Iterable[Callable[[Event], None]],
        report: bool,
    ) -> Run:
        inputs = [part.inputs for part in self.parts]
        fingerprint = digest([each.data.fingerprint for each in inputs])
        journal = open_journal(folder, settings, fingerprint, budget)
        journal.listeners.extend(listeners)
        begin(
            *(folder, settings, journal),
            fingerprint=fingerprint,
            task=f"{len(inputs)} targets",
            target=", ".join(each.data.task.target for each in inputs),
            metric=", ".join(dict.fromkeys(each.metric.name for each in inputs)),
            rows=max(each.data.rows for each in inputs),
            most_rows=self.most_rows,
            columns=len(inputs[0].data.task.columns),
            seconds=None if self.retrain else budget.seconds,
        )
        self._warn(journal, [each.warnings for each in inputs])
        closing = seconds_to_finish(inputs[-1], 0.0, report) + 0.05 * len(inputs)
        with executor_for(settings) as executor, ThreadPoolExecutor(1) as pool:
            ends = self._search(folder, budget, journal, executor, pool, closing)
            runs, submissions = zip(*(end.result() for end in ends), strict=True)
        self._warn(journal, [run.summary["warnings"] for run in runs])
        if self.test and settings.data.test:
            whole = replace(submissions[0], others=submissions[1:])
            frame = whole.frame(self.test, Path(settings.data.test).expanduser())
            write_table(frame, folder / "submission.csv")
            for text in (*self.test.warnings, *whole.warnings):
                journal.warn(text)
        remove_work(folder)
        before = journal.earlier[-1]["at"] if journal.earlier else 0.0
        return write_whole(folder, runs, journal.warnings, lambda: before + budget.spent, report)

    def _search(
        self,
        folder: Path,
        budget: Budget,
        journal: Journal,
        executor: Executor,
        pool: ThreadPoolExecutor,
        closing: float,
    ) -> list[Future[Any]]:
        """Each target is saved while the next is searched."""
        count, ends, siblings = len(self.parts), [], dict[int, Siblings]()
        capacity = self._capacity(journal, executor)
        for at, part in enumerate(self.parts):
            task, table = part.inputs.data.task, part.inputs.data.table
            if first := part.kin not in siblings:
                folds = make_folds(task, table, capacity.path_work, part.settings.seed)
                shared = SharedFeatures(str(at), FitStore(folder / "work" / str(at)))
                siblings[at] = Siblings(capacity, folds, shared)
            place = folder / TARGETS / _folder_name(at, count, task.target)
            place.mkdir(parents=True, exist_ok=True)
            leading = first and table.targets is not None and at == 0
            seconds = target_seconds(budget.left - closing, count - at, leading)
            own = replace(part.settings, out=str(place))
            if not self.retrain:
                own = replace(own, budget=replace(own.budget, seconds=round(seconds, 1)))
            attempt = Attempt.open(place, own, part.inputs, budget.part(seconds))
            attempt.journal.listeners.append(partial(_relay, journal, budget))
            journal.append("target", target=task.target, metric=part.inputs.metric.name)
            try:
                result = attempt.search(
                    self.most_rows,
                    executor=executor,
                    finishing=0.0,
                    predict_rows=len(self.test.frame) if self.test and at == count - 1 else 0,
                    siblings=siblings[part.kin],
                    retrain=self.retrain,
                )
            except InputError:
                if not (at or attempt.journal.earlier or (place / "journal.jsonl").exists()):
                    abandon(folder)
                raise
            if result and result.interrupted:  # the later targets have no model at all
                raise KeyboardInterrupt
            if result:
                journal.append("base", part=at, plan=result.evidence.base["tuning"].id)
            siblings[part.kin].follow(result.evidence.base if result else _base(journal, at, place))
            ends.append(pool.submit(self._finish, attempt, result))
        return ends

    def _finish(
        self, attempt: Attempt, result: SearchResult | None
    ) -> tuple[Run, Submission | None]:
        refit = self.source if self.retrain else None
        run = Finisher(attempt).finish(result, report=False, refit=refit)
        if self.test is None:
            return run, None
        X = run.schema.conform(self.test, related_sources(attempt.settings.data.tables))[0]
        return run, submission_of(attempt, run.model, predict(run.model, X))

    def _capacity(self, journal: Journal, executor: Executor) -> Capacity:
        """What the folds are sized for. A resumed run keeps its first attempt's."""
        settings = self.parts[0].settings
        for event in journal.earlier:
            if event["event"] == "layout":
                return Capacity(event["seconds"], event["speed"], event["jobs"])
        capacity = Capacity(settings.budget.seconds / len(self.parts))
        if settings.search.rounds is None:
            capacity = replace(capacity, speed=measure_speed(executor), jobs=executor.jobs)
        journal.append("layout", **vars(capacity))
        return capacity

    def _warn(self, journal: Journal, each: list[list[str]]) -> None:
        """What holds for every target is said once."""
        counts = Counter(text for texts in each for text in set(texts))
        for part, texts in zip(self.parts, each, strict=True):
            name = quoted(part.inputs.data.task.target)
            for text in texts:
                journal.warn(
                    text if counts[text] == len(each) or name in text else f"For {name}: {text}"
                )


def _settings_for_each(settings: Settings, raw: RawTable) -> list[Settings]:
    """`metric` and `data.positive` go to the targets that can take them."""
    data, found = settings.data, []
    names = [raw.column_for("data.targets", name) for name in data.targets]
    if len(set(names)) < len(names):
        raise InputError("data.targets names a column twice.")
    types = {raw.column_for("data.types", name): kind for name, kind in data.types.items()}
    starts = Run.open(settings.start, several=True).parts if settings.start else []
    earlier = {run.summary["target"]: str(run.folder) for run in starts}
    metric, share = METRICS.get(settings.metric or ""), 1 / len(names)
    budget = replace(settings.budget, tokens=int(share * settings.budget.tokens))
    budget = replace(budget, usd=budget.usd and share * budget.usd)
    for at, name in enumerate(names):
        task = "regression" if types.get(name) == "numeric" else data.task
        if types.get(name, "numeric") != "numeric":
            task = "multiclass" if raw.frame[name].nunique() > 2 else "binary"
        kind = read_target(name, raw.frame[name], raw.spelling, task).kind
        own = replace(
            data,
            target=name,
            targets=[],
            task=task,
            test=None,
            positive=data.positive if kind == "binary" else None,
            drop=[*data.drop, *(other for other in names if other != name)],
            types={column: told for column, told in types.items() if column not in names},
        )
        llm, place = settings.llm, _folder_name(at, len(names), name)
        llm = replace(llm, folder=llm.folder and str(Path(llm.folder, place)))
        llm = replace(llm, run=llm.run and str(Path(llm.run, TARGETS, place)))
        chosen = settings.metric if metric is None or kind in metric.kinds else None
        parts = {"data": own, "metric": chosen, "budget": budget, "llm": llm, "tracker": None}
        found.append(replace(settings, **parts, start=earlier.get(name)))  # type: ignore[arg-type]
    if settings.metric and not any(own.metric for own in found):
        raise InputError(f"metric={settings.metric} suits none of the targets.")
    return found


def _related(parts: list[Part], raw: RawTable) -> list[Part]:
    """With every target in each part's table, and one table for the parts that can share it."""
    matrix = target_matrix([part.inputs.data.schema for part in parts], raw)
    prepared = [part.inputs.data for part in parts]
    keys = [(data.table.rows.tobytes(), data.schema.columns) for data in prepared]
    found = []
    for part, data, key in zip(parts, prepared, keys, strict=True):
        kin = [other for other, same in zip(prepared, keys, strict=True) if same == key]
        table = replace(
            kin[0].table,
            y=data.table.y,
            targets=None if matrix is None else np.take(matrix, data.table.rows, axis=0),
            strata=joint_strata([other.table.y for other in kin]),
        )
        inputs = replace(part.inputs, data=replace(data, table=table))
        found.append(Part(part.settings, inputs, keys.index(key)))
    return found


def _folder_name(at: int, count: int, target: str) -> str:
    return f"{at + 1:0{len(str(count))}}-{re.sub(r'[^0-9A-Za-z_]+', '-', target)[:40]}".rstrip("-")


def _base(journal: Journal, at: int, place: Path) -> PlanPath:
    """Of the search that an earlier attempt finished."""
    ids = {event["part"]: event["plan"] for event in journal.earlier if event["event"] == "base"}
    return PlanPath(Start.read(str(place)).plans[ids[at]].lineage)


def _relay(journal: Journal, budget: Budget, event: Event) -> None:
    before = journal.earlier[-1]["at"] if journal.earlier else 0.0
    for listener in journal.listeners if event["event"] in _SHOWN else ():
        listener(event | {"at": before + budget.spent})
