"""Runs the cells that a sweep's folder lacks, and keeps results.csv up to date."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from spio.bench.cell import Cell, Failed, Order, Outcome, Scored
from spio.bench.files import identity
from spio.bench.store import Store, clear, opened, read_outcome, write_outcome
from spio.data.sources import Dataset
from spio.runtime.errors import InputError
from spio.runtime.io.writing import write_csv

# Yields each order once, as it ends, with its folder filled.
Launcher = Callable[[Sequence[Order]], Generator[tuple[Order, Outcome], None, None]]

_RESULTS = (
    *("metric", "score", "seconds", "status", "reason", "error", "validation_score"),
    *("tokens", "usd", "llm_weight", "run"),
)


class Progress:
    """What a sweep tells whoever watches it."""

    def begun(self, cells: int, to_do: int) -> None: ...

    def ended(self, cell: Cell, outcome: Outcome) -> None: ...

    def warn(self, text: str) -> None: ...


@dataclass
class _Entry:
    cell: Cell
    order: Order | None  # None if its table could not be had
    outcome: Outcome | None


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
    with opened(out) as store:
        entries = _entries(cells, store, retry, progress)
        if others := store.finished() - {entry.order.folder for entry in entries if entry.order}:
            progress.warn(
                f"{out} also holds {len(others)} cells with other settings, tables or seeds. "
                "They are kept, but are not in these results."
            )
        waiting: dict[Path, list[_Entry]] = {}  # two variants may come to the same settings
        for entry in entries:
            if entry.order and entry.outcome is None:
                waiting.setdefault(entry.order.folder, []).append(entry)
        progress.begun(len(entries), len(waiting))
        orders = [alike[0].order for alike in waiting.values() if alike[0].order]
        for order in orders:
            clear(order.folder)
        if orders:
            with closing(launcher(orders)) as endings:
                for order, outcome in endings:
                    write_outcome(order.folder, outcome)
                    for entry in waiting[order.folder]:
                        entry.outcome = outcome
                    _write_results(entries, out)
                    progress.ended(waiting[order.folder][0].cell, outcome)
        return _write_results(entries, out)


def _entries(cells: Sequence[Cell], store: Store, retry: bool, progress: Progress) -> list[_Entry]:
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
            entries.append(_Entry(cell, None, Failed(str(dataset), refused=True)))
            continue
        order = _order(cell, dataset, store)
        outcome = read_outcome(order.folder)
        again = isinstance(outcome, Failed) and (retry or outcome.refused)
        entries.append(_Entry(cell, order, None if again else outcome))
    return entries


def _order(cell: Cell, dataset: Dataset | None, store: Store) -> Order:
    settings, official = cell.settings, None
    if dataset is not None:
        settings = dataset.apply(settings)
        if dataset.folds and cell.tested:
            official = dataset.folds[settings.seed % len(dataset.folds)]
    name = identity(Order(cell.system, settings, Path(), cell.tested, official))
    return Order(cell.system, settings, store.folder(name, cell), cell.tested, official)


def _write_results(entries: list[_Entry], out: Path) -> pd.DataFrame:
    """The frame has a few columns more than the file, for the summary."""
    swept = dict.fromkeys(key for entry in entries for key in entry.cell.swept)
    public = list(dict.fromkeys(["table", "variant", *swept, "seed", *_RESULTS]))
    rows = [_row(entry, entry.outcome, out) for entry in entries if entry.outcome]
    frame = pd.DataFrame(rows, columns=[*public, "problem", "higher_is_better", "refused"])
    write_csv(frame[public].map(_inert), out / "results.csv")
    return frame


def _row(entry: _Entry, outcome: Outcome, out: Path) -> dict[str, Any]:
    cell, order = entry.cell, entry.order
    return {
        **cell.swept,
        "table": cell.table,
        "problem": cell.problem,
        "variant": cell.variant,
        "seed": cell.settings.seed,
        "metric": (order or cell).settings.metric,
        "status": "ok" if isinstance(outcome, Scored) else "failed",
        "run": order.folder.relative_to(out).as_posix() if order else None,
        **asdict(outcome),
    }


def _inert(value: object) -> object:
    """Names and reasons come from tables and LLMs, and a spreadsheet would run one as a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
