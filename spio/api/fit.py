"""The whole job: read the table, search, and leave a run folder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from spio.api import example
from spio.api.attempt import Attempt
from spio.api.finishing import Finisher, seconds_to_finish
from spio.api.inputs import Frames, read_inputs
from spio.api.interrupts import Interrupted, held_back
from spio.api.refit import pinned
from spio.api.several import Several
from spio.core.budget import Budget
from spio.core.journal import Event, read_events
from spio.core.settings import Settings
from spio.core.settings.limits import check_settings
from spio.output.lock import check_free, claimed, fresh_folder
from spio.output.run_folder import Run
from spio.output.tracking import check_tracker, track
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.search.scheduler import UNLIMITED, usable_rows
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
    retrain: bool = False,
) -> Run:
    """Fit `source`, or else `data.path`, or else the example table.

    `spent` seconds of the budget have gone already. Listeners get each event of the journal.
    With `retrain`, the run `settings.start` is trained again, for as long as that takes.
    Ctrl-C raises `Interrupted` once there is a model to keep, and KeyboardInterrupt before.
    """
    budget = Budget(UNLIMITED if retrain else settings.budget.seconds, spent)
    warm_up()
    check_settings(settings)
    check_tracker(settings.tracker)
    if len(names := settings.data.targets) == 1:
        settings = replace(settings, data=replace(settings.data, target=names[0], targets=[]))
    table = settings.data.path if source is None else source
    if table is None:
        _refuse_lost_run(settings)
        table = str(example.PATH)
        settings = replace(settings, data=example.with_example(settings.data))
    if settings.out is not None:
        check_free(Path(settings.out).expanduser(), settings.resume)
    most_rows = _most_rows(settings)
    if settings.data.targets:
        several = Several.read(table, settings, most_rows, tables, retrain)
        folder, settings = _placed(settings, table if isinstance(table, str) else names[0])
        with claimed(folder, settings.resume):
            run = several.fit(folder, settings, budget, listeners, report)
    else:
        Start.read(settings.start)  # so that a wrong folder is refused before any work
        settings = pinned(settings, table) if retrain else settings
        inputs = read_inputs(table, settings, most_rows, tables)
        name = table if isinstance(table, str) else inputs.data.task.target
        folder, settings = _placed(settings, name)
        with claimed(folder, settings.resume):
            attempt = Attempt.open(folder, settings, inputs, budget)
            attempt.journal.listeners.extend(listeners)
            result = attempt.search(
                most_rows,
                finishing=seconds_to_finish(inputs, budget.seconds, report),
                predict_rows=inputs.rows_to_predict,
                retrain=retrain,
            )
            with held_back() as pressed:
                run = Finisher(attempt).finish(result, report, table if retrain else None)
        if pressed.is_set() or not run.summary["finished"]:
            raise Interrupted(run)
    return track(run) if settings.tracker else run


def _placed(settings: Settings, name: str) -> tuple[Path, Settings]:
    if settings.out is not None:
        return Path(settings.out).expanduser(), settings
    folder = fresh_folder(name)
    return folder, replace(settings, out=str(folder))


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
