"""Puts an export in a folder, on a new branch of a repository, or both."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spio.output.export.branch import Repository
from spio.output.export.folder import write_export
from spio.output.export.notes import one_line
from spio.output.run_folder import Run
from spio.runtime.errors import InputError

_LARGEST_FILE = 100 * 2**20  # that GitHub accepts


@dataclass(frozen=True)
class Committed:
    root: Path
    branch: str
    place: str  # the export's path in the repository
    written: Path | None  # its folder on disk, if it has one
    warnings: list[str]


def export(
    run: Run, out: Path, write: Callable[[Run, Path], list[str]] = write_export
) -> list[str]:
    """Write the folder `out`, whole or not at all, and return warnings."""
    _check_free(out)
    with _staging(out) as scratch:
        warnings = write(run, Path(scratch, "export"))
        _move(Path(scratch, "export"), out)
    return warnings


def export_to_branch(run: Run, repo: Path, out: Path | None, branch: str | None) -> Committed:
    """An `out` inside the repository is a path on the branch, not in the working tree."""
    repository = Repository.open(repo)
    name = re.sub(r"[^0-9A-Za-z]+", "-", run.folder.resolve().name).strip("-") or "model"
    place, written = f"models/{name}", None
    if out is not None and out.resolve().is_relative_to(repository.root):
        place = out.resolve().relative_to(repository.root).as_posix()
    elif out is not None:
        place, written = out.resolve().name, out
        _check_free(out)
    _check_place(repository, place)
    branch = repository.new_branch(branch, f"spio/{name}")
    with _staging(written) as scratch:
        folder = Path(scratch, "export")
        warnings = write_export(run, folder, place)
        if any(file.stat().st_size > _LARGEST_FILE for file in folder.glob("**/model/fits/*")):
            warnings.append(
                "A file of the model is over 100 MB, which git hosts commonly refuse. "
                "Fit with refit=true for a smaller model."
            )
        if not repository.knows_author:
            warnings.append(
                "git has no user.name and user.email here: the commit's author is SPIO."
            )
        description = (folder / "PULL_REQUEST.md").read_text(encoding="utf-8")
        subject = f"Add a model of {one_line(run.summary['target'])[:50]}"
        repository.commit(folder, place, branch, "\n".join([subject, *description.split("\n")[1:]]))
        if written is not None:
            _move(folder, written)
    return Committed(repository.root, branch, place, written, warnings)


def _check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        what = "not empty" if out.is_dir() else "a file"
        raise InputError(f"out={out} is {what}. Give a new or empty folder.")


def _check_place(repository: Repository, place: str) -> None:
    """The branch may replace an earlier export, and nothing else."""
    path = Path(place)
    if place == "." or ".git" in (part.lower() for part in path.parts):
        raise InputError(f"The export cannot be '{place}' in the repository. Try out=models/NAME.")
    if repository.tracks(place) and not repository.tracks(f"{place}/spio_runtime"):
        raise InputError(
            f"The repository has '{place}' already, and it is not an export. Choose another out=."
        )
    for parent in path.parents[:-1]:
        if repository.tracks(parent.as_posix()) and not repository.has_folder(parent.as_posix()):
            raise InputError(f"'{parent}' is not a folder of the repository. Choose another out=.")


def _staging(out: Path | None) -> tempfile.TemporaryDirectory[str]:
    """On the disk of `out`, so that moving it there is a rename."""
    if out is None:
        return tempfile.TemporaryDirectory()
    try:
        near = out if out.is_dir() else out.resolve().parent
        near.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".export-", dir=near)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another out=.") from None


def _move(folder: Path, out: Path) -> None:
    if not out.is_dir():
        folder.rename(out.resolve())
        return
    for entry in folder.iterdir():  # it may be someone's working folder, or a mount point
        entry.rename(out / entry.name)
