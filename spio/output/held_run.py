"""A whole run in memory, for an estimator that outlives its folder or is pickled."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from spio.output.lock import claimed
from spio.output.run_folder import Run
from spio.runtime.atomic import write_atomically
from spio.runtime.storage import load_probe

# A run's folder may also hold its owner's files, and its unfinished work.
_KEPT = (
    *("model/model.json", "model/fits/*.pkl", "model/plans/*.py", "config.yaml", "journal.jsonl"),
    *("leaderboard.csv", "oof.csv", "submission.csv", "importance.json", "estimator.json"),
    *("intervals.json", "distributions.json", "row_hashes.npy"),
    *("report.html", "summary.json"),  # last: it is what makes a folder a run
)


class HeldRun:
    """Pickles as the folder's files, so that a pickle is checked and lasts as a folder does."""

    def __init__(self, run: Run) -> None:
        self.summary, self.model, self.schema = run.summary, run.model, run.schema
        self.intervals = run.intervals
        self.background = load_probe(run.folder / "model")
        fits = [fit for member in self.model.members for fit in member.fits]
        held = {blob: blob for fit in fits for blob in (fit.prefix, fit.model)}
        self.files: dict[str, bytes] = {}
        for file in (file for pattern in _KEPT for file in run.folder.glob(pattern)):
            content = file.read_bytes()
            self.files[file.relative_to(run.folder).as_posix()] = held.get(content, content)

    def save(self, folder: Path, complete: Callable[[Run], object]) -> None:
        """`complete` may add to the folder while it is still locked."""
        with claimed(folder, resume=False):
            _unpack(self.files, folder)
            complete(Run.open(folder))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.files,)


def _restore(files: Mapping[str, bytes]) -> HeldRun:
    with tempfile.TemporaryDirectory(prefix="spio-run-") as folder:
        _unpack(files, Path(folder))
        return HeldRun(Run.open(folder))


def _unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
