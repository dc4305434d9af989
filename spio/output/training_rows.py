"""A run's row_hashes.npy, by which a refit tells the rows that the old model was trained on."""

import io
from pathlib import Path

import numpy as np

from spio.data.repeats import cell_hashes, row_hashes
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.schema import Labelled
from spio.runtime.storage import load_probe

FILE = "row_hashes.npy"


def write_hashes(folder: Path, hashes: np.ndarray) -> None:
    np.save(content := io.BytesIO(), np.sort(_short(hashes)))
    write_atomically(folder / FILE, content.getvalue())


def trained_on(run: Run, rows: Labelled) -> np.ndarray | None:
    """For each row. Format 1 can only tell that none of them is, and otherwise gives None."""
    names = list(run.schema.kinds)
    cells = [cell_hashes(rows.X[name].to_numpy()) for name in names]
    if (run.folder / FILE).is_file():
        hashes = row_hashes([*cells, cell_hashes(rows.y)], len(rows.y))
        return np.isin(_short(hashes), np.load(run.folder / FILE))
    probe = load_probe(run.folder / "model")
    kept = row_hashes((cell_hashes(probe[name].to_numpy()) for name in names), len(probe))
    shared = np.isin(kept, row_hashes(cells, len(rows.y))).any()
    return None if shared else np.zeros(len(rows.y), dtype=bool)


def _short(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(32)).astype(np.uint32)
