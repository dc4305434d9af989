"""A sweep's folder. A cell is done once its folder holds cell.json, which is written last."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from spio.bench.cell import Cell, CellFailure, CellOutcome, CellScore
from spio.output.lock import LOCK, locked
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError

_FORMAT = 1


class SweepFolder:
    """Finds cells by identity, so that a sweep may rename its variants or gain a key."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._folders = {
            folder.name.rpartition("-")[2]: folder for folder in sorted(out.glob("cells/*/*/"))
        }

    def of(self, identity: str, cell: Cell) -> Path:
        name = f"{_slug(cell.variant)}-seed{cell.settings.seed}-{identity}"
        return self._folders.setdefault(identity, self.out / "cells" / _slug(cell.table) / name)

    def finished(self) -> set[Path]:
        return {folder for folder in self._folders.values() if (folder / "cell.json").exists()}


def read_outcome(folder: Path) -> CellOutcome | None:
    """None for a cell that is still to do, as it is if a power cut has emptied its record."""
    file = folder / "cell.json"
    try:
        record = json.loads(file.read_bytes())
        newer = record["format"] > _FORMAT
        if not newer:
            kind = CellScore if record["status"] == "ok" else CellFailure
            return kind(**record["outcome"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    raise InputError(f"{file} was written by a newer spio. Upgrade, or choose another out=.")


def write_outcome(folder: Path, outcome: CellOutcome) -> None:
    status = "ok" if isinstance(outcome, CellScore) else "failed"
    record = {"format": _FORMAT, "status": status, "outcome": asdict(outcome)}
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "cell.json", json.dumps(record, indent=2) + "\n")


def clear(folder: Path) -> None:
    """A cell starts afresh: one that went on from earlier work would have had a longer budget."""
    if folder.exists():
        shutil.rmtree(folder)


@contextmanager
def opened(out: Path) -> Iterator[SweepFolder]:
    """Hold `out` against other sweeps."""
    occupied = out.is_file() or any(entry.name != LOCK for entry in out.glob("*"))
    if occupied and not (out / "cells").is_dir():
        raise InputError(f"{out} is neither empty nor a sweep. Choose another out=.")
    with locked(out, "sweep"):
        (out / "cells").mkdir(exist_ok=True)
        yield SweepFolder(out)


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] or "x"
