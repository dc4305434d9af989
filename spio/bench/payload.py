"""Takes a cell to a machine that shares no disk with this one, and brings its folder back."""

import io
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from spio.bench.cell import CellOutcome, CellTrial, with_files
from spio.runtime.errors import InputError


@dataclass(frozen=True)
class Payload:
    trial: CellTrial  # its settings name files by their place in the archive
    archive: bytes


def pack(trial: CellTrial) -> Payload:
    places: dict[Path, str] = {}

    def place(file: Path) -> str:
        return places.setdefault(file, f"{len(places)}/{file.name}")

    settings = with_files(trial.settings, place)
    if trial.settings.data.test is not None:
        test = Path(trial.settings.data.test).expanduser()
        for sample in test.parent.iterdir() if test in places else ():
            if "submission" in sample.name.lower() and sample.is_file():
                places.setdefault(sample, f"{places[test].split('/')[0]}/{sample.name}")
    return Payload(replace(trial, settings=settings), _zipped(places))


def carry_out(
    payload: Payload, run: Callable[[CellTrial], CellOutcome], scratch: str | None = None
) -> tuple[CellOutcome, bytes]:
    """On the other machine: the outcome, and the cell's folder as an archive."""
    with tempfile.TemporaryDirectory(prefix="spio-cell-", dir=scratch) as name:
        root = Path(name).absolute()
        unpack(payload.archive, root)
        settings = with_files(payload.trial.settings, str, root)
        folder = root / "run"
        outcome = run(replace(payload.trial, settings=settings, folder=folder))
        files = [file for file in folder.rglob("*") if file.is_file()]
        names = {file: file.relative_to(folder).as_posix() for file in files}
        return outcome, _zipped({f: n for f, n in names.items() if not n.startswith("work/")})


def unpack(archive: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(archive)) as contents:
        contents.extractall(folder)  # which keeps every name inside the folder


def _zipped(names: dict[Path, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(
        buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for file, name in names.items():
            try:
                archive.write(file, name)
            except PermissionError as error:
                raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    return buffer.getvalue()
