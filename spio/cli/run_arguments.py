"""What the commands that apply a stored run share: `run`, `data.*` and `out`."""

from dataclasses import dataclass, field
from pathlib import Path

from spio.core.settings.data import RowsSettings, read_options
from spio.data.prepare import related_sources
from spio.output.run_folder import Run
from spio.output.terminal import warn
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable, read_table
from spio.runtime.related.sources import Tables
from spio.runtime.targets import common_hints
from spio.workers.local import warm_up


@dataclass
class RunArguments:
    run: Path
    data: RowsSettings = field(default_factory=RowsSettings)

    @property
    def tables(self) -> Tables:
        return related_sources(self.data.tables)


def opened(given: RunArguments, out: Path | None) -> tuple[Run, Path]:
    """The run, which may have several targets, and the file of rows."""
    if given.data.path is None:
        raise InputError("Which rows? Add data.path=FILE.")
    for path in filter(None, (given.data.path, *(t.path for t in given.data.tables.values()))):
        check_out(out, path)
    run = Run.open(given.run, several=True)
    if any(part.model.generated for part in run.parts):
        warm_up()  # its code runs in a worker, whose libraries can load while the rows are read
    if not run.summary["finished"]:
        warn(f"The run in {run.folder} is unfinished: this is its best model so far.")
    return run, Path(given.data.path).expanduser()


def run_and_rows(given: RunArguments, out: Path | None) -> tuple[Run, RawTable]:
    run, path = opened(given, out)
    hints = common_hints([part.schema for part in run.parts])
    return run, read_table(path, read_options(given.data), hints)


def check_out(out: Path | None, rows: str) -> None:
    source, out = Path(rows).expanduser(), out and out.expanduser()
    if out and out.is_dir():
        raise InputError(f"out={out} is a folder. Name a file.")
    if out and out.is_file() and source.is_file() and out.samefile(source):
        raise InputError(f"out={out} would overwrite the rows. Name another file.")


def placed(out: Path | None) -> Path | None:
    if out is not None:
        out = out.expanduser()
        out.parent.mkdir(parents=True, exist_ok=True)
    return out
