"""Runs the cells that a sweep's folder lacks, and keeps results.csv up to date."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from spio.bench.cell import Cell, CellFailure, CellOutcome, CellScore, CellTrial, identity
from spio.bench.folder import SweepFolder, clear, opened, read_outcome, write_outcome
from spio.data.sources import Dataset
from spio.runtime.errors import InputError
from spio.runtime.io.writing import write_table

# Yields each trial once, as it ends, with its folder filled.
Launcher = Callable[[Sequence[CellTrial]], Generator[tuple[CellTrial, CellOutcome], None, None]]

_RESULTS = (
    *("metric", "score", "seconds", "status", "reason", "error", "validation_score"),
    *("predict_seconds", "tokens", "usd", "llm_weight", "run"),
)


class Progress:
    """What a sweep tells whoever watches it."""

    def begun(self, cells: int, to_do: int) -> None: ...

    def ended(self, cell: Cell, outcome: CellOutcome) -> None: ...

    def warn(self, text: str) -> None: ...


@dataclass
class _Entry:
    cell: Cell
    trial: CellTrial | None  # None if its table could not be had
    outcome: CellOutcome | None


def sweep(
    cells: Sequence[Cell],
    out: Path,
    launcher: Launcher,
    *,
    retry: bool = False,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row for each cell. A failed one is run again only if it was refused, or with `retry`."""
    progress = progress or Progress()
    with opened(out) as folder:
        entries = _entries(cells, folder, retry, progress)
        if others := folder.finished() - {entry.trial.folder for entry in entries if entry.trial}:
            progress.warn(
                f"{out} also holds {len(others)} cells with other settings, tables or seeds. "
                "They are kept, but are not in these results."
            )
        waiting: dict[Path, list[_Entry]] = {}  # two variants may come to the same settings
        for entry in entries:
            if entry.trial and entry.outcome is None:
                waiting.setdefault(entry.trial.folder, []).append(entry)
        progress.begun(len(entries), len(waiting))
        trials = [alike[0].trial for alike in waiting.values() if alike[0].trial]
        for trial in trials:
            clear(trial.folder)
        if trials:
            with closing(launcher(trials)) as endings:
                for trial, outcome in endings:
                    write_outcome(trial.folder, outcome)
                    for entry in waiting[trial.folder]:
                        entry.outcome = outcome
                    _write_results(entries, out)
                    progress.ended(waiting[trial.folder][0].cell, outcome)
        return _write_results(entries, out)


def _entries(
    cells: Sequence[Cell], folder: SweepFolder, retry: bool, progress: Progress
) -> list[_Entry]:
    tables: dict[str, Dataset | InputError] = {}
    entries = []
    for cell in cells:
        if cell.card is not None and cell.table not in tables:
            try:
                tables[cell.table] = cell.card.load()
            except InputError as error:
                tables[cell.table] = error
                progress.warn(f"{cell.table}: {error}")
        dataset = tables.get(cell.table)
        if isinstance(dataset, InputError):
            entries.append(_Entry(cell, None, CellFailure(str(dataset), refused=True)))
            continue
        trial = _trial(cell, dataset, folder)
        outcome = read_outcome(trial.folder)
        again = isinstance(outcome, CellFailure) and (retry or outcome.refused)
        entries.append(_Entry(cell, trial, None if again else outcome))
    return entries


def _trial(cell: Cell, dataset: Dataset | None, folder: SweepFolder) -> CellTrial:
    settings, official = cell.settings, None
    if dataset is not None:
        settings = dataset.apply(settings)
        if dataset.folds and cell.tested:
            official = dataset.folds[settings.seed % len(dataset.folds)]
    trial = CellTrial(cell.system, settings, Path(), cell.tested, official, cell.peers)
    return replace(trial, folder=folder.of(identity(trial), cell))


def _write_results(entries: list[_Entry], out: Path) -> pd.DataFrame:
    """The frame has a few columns more than the file, for the summary."""
    swept = dict.fromkeys(key for entry in entries for key in entry.cell.swept)
    public = list(dict.fromkeys(["table", "variant", *swept, "seed", *_RESULTS]))
    rows = [_row(entry, entry.outcome, out) for entry in entries if entry.outcome]
    frame = pd.DataFrame(rows, columns=[*public, "problem", "higher_is_better", "refused"])
    write_table(frame[public].map(_inert), out / "results.csv")
    return frame


def _row(entry: _Entry, outcome: CellOutcome, out: Path) -> dict[str, Any]:
    cell, trial = entry.cell, entry.trial
    return {
        **cell.swept,
        "table": cell.table,
        "problem": cell.problem,
        "variant": cell.variant,
        "seed": cell.settings.seed,
        "metric": (trial or cell).settings.metric,
        "status": "ok" if isinstance(outcome, CellScore) else "failed",
        "run": trial.folder.relative_to(out).as_posix() if trial else None,
        **asdict(outcome),
    }


def _inert(value: object) -> object:
    """Names and reasons come from tables and LLMs, and a spreadsheet would run one as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
