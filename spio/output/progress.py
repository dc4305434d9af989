"""Shows a fit's journal as it is written: a live bar on a terminal or in a notebook, else lines."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

from spio.core.journal import Event
from spio.output.terminal import number, plain, warn
from spio.runtime.phrases import counted

_LARGE_BYTES = 20_000_000
_REDRAWS_A_SECOND = 2  # each takes the interpreter from the search for a millisecond or two

Bar = Callable[[str, float | None, str], None]  # draws the stage, the share done and the best


class Display:
    """A listener of the journal. An estimator's is `brief`: it has no folder, and warns itself."""

    def __init__(self, bar: Bar | None = None, brief: bool = False) -> None:
        self.out: str | None = None  # the run's folder, once it has one
        self._bar, self._brief = bar, brief
        self._metric = self._best = self._target = ""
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
            case "warning" if not self._brief:
                warn(event["text"])
            case "start":
                self._begin(event)
            case "target":
                self._metric, self._best, self._target = event["metric"], "", f"{event['target']}: "
            case "stage":
                module = event["module"].replace("_", " ")
                self._stage = f"round {event['round']}: {module}"
                self._log(event, self._stage)
            case "best":
                # Scores on the first folds are not comparable with whole ones, or with each other.
                label = "best" if event.get("whole", True) else "early estimate of"
                best = f"{label} {self._metric} {number(event['score'])}"
                if best != self._best:
                    self._log(event, f"{best}: {event['label']}")
                self._best = best
            case "fold":
                self._fits += 1
            case "chosen":
                self._stage = "saving"
        if self._bar:
            done = min((event["at"] - self._start) / self._seconds, 0.99) if self._seconds else None
            self._bar(
                plain(self._target + self._stage), done, plain(f"{self._fits} fits  {self._best}")
            )

    def _begin(self, event: Event) -> None:
        self.out, self._metric, self._seconds = event["out"], event["metric"], event["seconds"]
        self._start = event["at"] if event["resumed"] else 0.0
        limit = f", for up to {self._seconds:g} s" if self._seconds else ""
        if not (self._brief and self._bar):
            _say(
                f"{'Resuming' if event['resumed'] else 'Fitting'} '{event['target']}' "
                f"({event['task']}, {self._metric}) on {counted(event['rows'], 'row')} and "
                f"{counted(event['columns'], 'column')}{limit}"
                + f", in {self.out}"
                * (not self._brief)
            )

    def _log(self, event: Event, text: str) -> None:
        if self._bar is None:
            _say(f"{event['at'] - self._start:6.1f} s  {self._target}{text}")


def _say(text: str) -> None:
    print(plain(text), file=sys.stderr)


@contextmanager
def display(interactive: bool = False, brief: bool = False) -> Iterator[Display]:
    """`interactive` is for fits that ask a person, whose typing a live line would overwrite."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if hasattr(shell, "kernel") or (sys.stderr.isatty() and not interactive):
        with _notebook_bar() if hasattr(shell, "kernel") else _terminal_bar() as bar:
            yield Display(bar, brief)
    else:
        yield Display(None, brief)


@contextmanager
def _terminal_bar() -> Iterator[Bar]:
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
        task = live.add_task("reading", total=None, best="")
        yield lambda stage, done, best: live.update(
            task, description=stage, total=None if done is None else 1, completed=done, best=best
        )


@contextmanager
def _notebook_bar() -> Iterator[Bar]:
    """Plain HTML, which needs no widget extension."""
    from IPython.display import HTML, DisplayHandle

    def page(stage: str, done: float | None, best: str) -> HTML:
        value = "" if done is None else f' value="{done:.3f}"'
        return HTML(f"<progress{value}></progress> {escape(stage)} &ensp;<b>{escape(best)}</b>")

    handle, drawn, latest, ending = DisplayHandle(), 0.0, "", "stopped"

    def draw(stage: str, done: float | None, best: str) -> None:
        nonlocal drawn, latest
        latest = best
        if time.monotonic() > drawn + 1 / _REDRAWS_A_SECOND:
            drawn = time.monotonic()
            handle.update(page(stage, done, best))

    handle.display(page("reading", None, ""))
    try:
        yield draw
        ending = "done"
    finally:
        handle.update(page(ending, 1.0, latest))
