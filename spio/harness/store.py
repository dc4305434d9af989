"""Finished work, on disk, so that a resumed run need not do it again."""

import os
from pathlib import Path
from typing import Any

from spio.workers import wire


class FitStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def put(self, name: str, value: dict[str, Any]) -> None:
        partial = self._folder / f"{name}.partial"
        with partial.open("wb") as stream:
            wire.write(value, stream)
        os.replace(partial, self._folder / name)

    def get(self, name: str) -> dict[str, Any] | None:
        """None if it was never stored, or is damaged."""
        try:
            return dict(wire.read((self._folder / name).read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def fitted(self, name: str) -> bytes:
        value = self.get(name)
        if value is None:
            raise FileNotFoundError(f"{self._folder / name} was removed while the run needed it.")
        return bytes(value["fitted"])
