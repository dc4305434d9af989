"""One attempt at one target's run folder: its journal, and its search."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from spio.api.inputs import FitInputs
from spio.api.resuming import check_resumable, check_same_libraries
from spio.core.budget import Budget
from spio.core.journal import Journal, read_events
from spio.core.settings import Settings
from spio.core.settings.files import config_text
from spio.output.lock import abandon, remove_work
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions
from spio.runtime.errors import InputError
from spio.runtime.storage import FORMAT
from spio.search.result import SearchResult
from spio.search.setup import search


@dataclass(frozen=True)
class Attempt:
    folder: Path
    settings: Settings
    inputs: FitInputs
    budget: Budget
    journal: Journal

    @classmethod
    def open(cls, folder: Path, settings: Settings, inputs: FitInputs, budget: Budget) -> Self:
        journal = open_journal(folder, settings, inputs.data.fingerprint, budget)
        return cls(folder, settings, inputs, budget, journal)

    def search(self, most_rows: int | None, **options: Any) -> SearchResult | None:
        """None if an earlier attempt has saved its model. The options are those of `set_up`."""
        folder, settings, journal = self.folder, self.settings, self.journal
        if any(event["event"] == "saved" for event in journal.earlier):
            return None
        data, task = self.inputs.data, self.inputs.data.task
        begin(
            *(folder, settings, journal),
            fingerprint=data.fingerprint,
            task=task.kind,
            target=task.target,
            metric=self.inputs.metric.name,
            rows=data.rows,
            most_rows=most_rows,
            columns=len(task.columns),
            seconds=None if options.get("retrain") else self.budget.seconds,
        )
        for text in self.inputs.warnings:
            journal.warn(text)
        try:
            options |= {"budget": self.budget, "journal": journal, "folder": folder}
            return search(task, data.table, settings, **options)
        except InputError:
            begun = any(event["event"] in ("fold", "llm") for event in journal.events)
            if not journal.earlier and (settings.llm.dry_run or not begun):
                abandon(folder)
            raise


def open_journal(folder: Path, settings: Settings, fingerprint: str, budget: Budget) -> Journal:
    file = folder / "journal.jsonl"
    earlier = read_events(file) if file.exists() else []
    if (folder / "config.yaml").exists():
        check_resumable(folder, settings, earlier, fingerprint)
    # Times in the journal go on from where the last attempt stopped.
    before = float(earlier[-1]["at"]) if earlier else 0.0
    return Journal(file, lambda: before + budget.spent)


def begin(folder: Path, settings: Settings, journal: Journal, **facts: Any) -> None:
    check_same_libraries(folder, journal.earlier, library_versions())
    if not journal.earlier:
        remove_work(folder)  # with no journal, nothing says which table it came from
    write_atomically(folder / "config.yaml", config_text(replace(settings, resume=False)))
    facts |= {"out": str(folder), "resumed": bool(journal.earlier)}
    journal.append("start", format=FORMAT, versions=library_versions(), **facts)
