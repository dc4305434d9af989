"""The whole job: read the table, search, and leave a run folder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from spio.api import example
from spio.api.finishing import Finisher, seconds_to_finish
from spio.api.inputs import FitInputs, Frames, read_inputs
from spio.api.interrupts import Interrupted, held_back
from spio.api.resuming import check_resumable, check_same_libraries
from spio.core.budget import Budget
from spio.core.journal import Event, Journal, read_events
from spio.core.settings import Settings
from spio.core.settings.files import config_text
from spio.core.settings.limits import check_settings
from spio.output.lock import abandon, check_free, claimed, fresh_folder, remove_work
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.storage import FORMAT
from spio.search.result import SearchResult
from spio.search.scheduler import usable_rows
from spio.search.setup import search
from spio.search.start import Start
from spio.workers.local import warm_up


def fit(
    settings: Settings,
    *,
    source: pd.DataFrame | RawTable | None = None,
    tables: Frames = None,
    spent: float = 0.0,
    listeners: Iterable[Callable[[Event], None]] = (),
    report: bool = True,
) -> Run:
    """Fit `source`, or else `data.path`, or else the example table.

    `spent` seconds of the budget have gone already. Listeners get each event of the journal.
    Ctrl-C raises `Interrupted` once there is a model to keep, and KeyboardInterrupt before.
    """
    budget = Budget(settings.budget.seconds, spent)
    warm_up()
    check_settings(settings)
    Start.read(settings.start)  # so that a wrong folder is refused before any work
    table = settings.data.path if source is None else source
    if table is None:
        _refuse_lost_run(settings)
        table = str(example.PATH)
        settings = replace(settings, data=example.with_example(settings.data))
    if settings.out is not None:
        check_free(Path(settings.out).expanduser(), settings.resume)
    inputs = read_inputs(table, settings, _most_rows(settings), tables)
    if settings.out is None:
        folder = fresh_folder(table if isinstance(table, str) else inputs.data.task.target)
        settings = replace(settings, out=str(folder))
    else:
        folder = Path(settings.out).expanduser()

    with claimed(folder, settings.resume):
        journal = _open_journal(folder, settings, inputs, budget)
        journal.listeners.extend(listeners)
        result = None
        if not any(event["event"] == "saved" for event in journal.earlier):
            result = _search(folder, settings, inputs, budget, journal, report)
        with held_back() as pressed:
            run = Finisher(folder, settings, inputs, budget, journal).finish(result, report)
    if pressed.is_set() or not run.summary["finished"]:
        raise Interrupted(run)
    return run


def _refuse_lost_run(settings: Settings) -> None:
    """Or a mistyped `out=` would be answered with a model of the example table."""
    if settings.resume and not Path(settings.out or "", "config.yaml").expanduser().is_file():
        raise InputError(
            f"There is no run to resume in {settings.out}. Check out=, or give the whole command "
            "again."
        )


def _most_rows(settings: Settings) -> int | None:
    """A resumed run keeps its first attempt's sample, whatever its own budget."""
    file = Path(settings.out or "", "journal.jsonl").expanduser()
    for event in read_events(file) if settings.resume and file.is_file() else ():
        if event["event"] == "start":
            return event.get("most_rows")
    return None if settings.refit else usable_rows(settings.budget.seconds)


def _open_journal(folder: Path, settings: Settings, inputs: FitInputs, budget: Budget) -> Journal:
    file = folder / "journal.jsonl"
    earlier = read_events(file) if file.exists() else []
    if (folder / "config.yaml").exists():
        check_resumable(folder, settings, earlier, inputs.data.fingerprint)
    # Times in the journal go on from where the last attempt stopped.
    before = float(earlier[-1]["at"]) if earlier else 0.0
    return Journal(file, lambda: before + budget.spent)


def _search(
    folder: Path,
    settings: Settings,
    inputs: FitInputs,
    budget: Budget,
    journal: Journal,
    report: bool,
) -> SearchResult:
    task, table = inputs.data.task, inputs.data.table
    check_same_libraries(folder, journal.earlier, library_versions())
    most_rows = _most_rows(settings)
    if not journal.earlier:
        remove_work(folder)  # with no journal, nothing says which table it came from
    write_atomically(folder / "config.yaml", config_text(replace(settings, resume=False)))
    journal.append(
        "start",
        format=FORMAT,
        fingerprint=inputs.data.fingerprint,
        versions=library_versions(),
        out=str(folder),
        resumed=bool(journal.earlier),
        task=task.kind,
        target=task.target,
        metric=inputs.metric.name,
        rows=inputs.data.rows,
        most_rows=most_rows,
        columns=len(task.columns),
        seconds=budget.seconds,
    )
    for text in inputs.warnings:
        journal.warn(text)
    try:
        return search(
            task,
            table,
            settings,
            budget=budget,
            journal=journal,
            folder=folder,
            finishing=seconds_to_finish(inputs, budget.seconds, report),
            predict_rows=inputs.rows_to_predict,
        )
    except InputError:
        begun = any(event["event"] in ("fold", "llm") for event in journal.events)
        if not journal.earlier and (settings.llm.dry_run or not begun):
            abandon(folder)
        raise
