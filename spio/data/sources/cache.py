"""Where fetched tables are kept."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spio.runtime.errors import InputError


@dataclass(frozen=True)
class Fetched:
    """A table on this machine, and what its source says about it."""

    path: Path
    about: dict[str, Any] = field(default_factory=dict)  # entries for its card
    test: Path | None = None
    folds: tuple[tuple[Any, Any], ...] = ()


def cache_root() -> Path:
    if chosen := os.environ.get("SPIO_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spio"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder of this name. `fill` writes it once, and it appears whole or never."""
    folder = cache_root() / "datasets" / re.sub(r"[^\w.-]", "-", name)
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache {folder.parent}: {error.strerror}. "
            "Set SPIO_CACHE to a folder that you can write to."
        ) from None
    try:
        fill(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another process was quicker
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder
