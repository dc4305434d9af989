"""The files that a cell's settings name: they are part of its identity, and travel with it."""

import hashlib
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from functools import cache
from pathlib import Path

from spio.bench.cell import Order
from spio.core import __version__
from spio.core.plan import MODULES, digest
from spio.core.settings import Settings
from spio.core.settings.keys import flattened

# How a provider is reached says nothing about what it answers.
_INCIDENTAL = ("out", "resume", "llm.timeout", "llm.retries", "llm.concurrency")


def with_files(settings: Settings, rename: Callable[[Path], str], root: Path = Path()) -> Settings:
    """A copy, in which each value that names a file is replaced by what `rename` makes of it."""

    def one(value: str) -> str:
        file = os.path.join(root, os.path.expanduser(value))
        return rename(Path(file)) if os.path.isfile(file) else value

    settings = deepcopy(settings)
    data, llm = settings.data, settings.llm
    data.path = data.path and one(data.path)
    data.test = data.test and one(data.test)
    data.description = one(data.description)
    for module in MODULES:
        own = getattr(settings.modules, module)
        own.plans = [one(plan) for plan in own.plans]
    if llm.run is not None:
        journal = Path(llm.run, "journal.jsonl").expanduser()
        llm.run = one(str(journal) if journal.is_file() else llm.run)
    return settings


def identity(order: Order) -> str:
    """Equal for orders that ask for the same measurement, wherever their files lie."""
    defaults = flattened(asdict(Settings()))
    chosen = {
        key: value
        for key, value in flattened(asdict(with_files(order.settings, _content))).items()
        if key not in _INCIDENTAL and (key not in defaults or value != defaults[key])
    }
    fold = [
        hashlib.sha256(rows.astype("<i8").tobytes()).hexdigest() for rows in order.official or ()
    ]
    return digest(__version__, order.system, order.tested, chosen, fold)


def _content(file: Path) -> str:
    status = file.stat()
    return _hashed(file.absolute(), status.st_size, status.st_mtime_ns)


@cache
def _hashed(file: Path, *_: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
