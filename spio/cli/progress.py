"""Shows a fit's journal as it is written: one live line on a terminal, plain lines elsewhere."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from spio.cli.terminal import number, plain, warn
from spio.core.journal import Event

if TYPE_CHECKING:
    from rich.progress import Progress

_LARGE_BYTES = 20_000_000
_REDRAWS_A_SECOND = 2  # each takes the interpreter from the search for a millisecond or two


class Display:
    """A listener of the journal."""

    def __init__(self, live: "Progress | None" = None) -> None:
        self.out: str | None = None  # the run's folder, once it has one
        self._live = live
        self._task = live.add_task("reading", total=None, best="") if live else None
        self._metric = self._best = ""
        self._stage = "starting"
        self._fits = 0
        self._start = self._seconds = 0.0

    def reading(self, path: str | None) -> None:
        """Name a file that will take a while. A terminal also has the live line's clock."""
        file = Path(path or "").expanduser()
        if os.path.isfile(file) and (size := file.stat().st_size) > _LARGE_BYTES:
            _say(f"Reading {path} ({size / 1e6:,.0f} MB)")

    def __call__(self, event: Event) -> None:
        match event["event"]:
            case "warning":
                warn(event["text"])
            case "start":
                self.out, self._metric = event["out"], event["metric"]
                self._seconds = event["seconds"]
                self._start = event["at"] if event["resumed"] else 0.0
                _say(
                    f"{'Resuming' if event['resumed'] else 'Fitting'} '{event['target']}' "
                    f"({event['task']}, {self._metric}) on {event['rows']:,} rows and "
                    f"{event['columns']:,} columns, for up to {self._seconds:g} s, in {self.out}"
                )
            case "stage":
                module = event["module"].replace("_", " ")
                self._stage = f"round {event['round']}: {module}"
                self._log(event, self._stage)
            case "best":
                best = f"best {self._metric} {number(event['score'])}"
                if best != self._best:
                    self._log(event, f"{best}: {event['label']}")
                self._best = best
            case "fold":
                self._fits += 1
            case "chosen":
                self._stage = "saving"
        if self._live is not None and self._task is not None:
            self._live.update(
                self._task,
                description=self._stage,
                total=self._seconds or None,
                completed=min(event["at"] - self._start, 0.99 * self._seconds),
                best=plain(f"{self._fits} fits  {self._best}"),
            )

    def _log(self, event: Event, text: str) -> None:
        if self._live is None:
            _say(f"{event['at'] - self._start:6.1f} s  {text}")


def _say(text: str) -> None:
    print(plain(text), file=sys.stderr)


@contextmanager
def display(interactive: bool = False) -> Iterator[Display]:
    """`interactive` is for fits that ask a person, whose typing a live line would overwrite."""
    if interactive or not sys.stderr.isatty():
        yield Display()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    with Progress(
        SpinnerColumn(),
        TimeElapsedColumn(),
        BarColumn(bar_width=12),
        TextColumn("{task.description}", markup=False),
        TextColumn("{task.fields[best]}", style="bold", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        refresh_per_second=_REDRAWS_A_SECOND,
        transient=True,
        redirect_stdout=False,
    ) as live:
        yield Display(live)
