"""Gives a fit a folder of its own."""

import itertools
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from spio.runtime.errors import InputError

LOCK = ".lock"


def fresh_folder(name: str) -> Path:
    """Make `runs/<name>-<time>`, numbered if another run began in the same second."""
    stem = re.sub(r"[^\w-]+", "-", Path(name).name.split(".")[0]).strip("-")[:60] or "table"
    stem += time.strftime("-%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except (PermissionError, NotADirectoryError) as error:
            raise _unusable(folder, error) from None
        break
    return folder


def check_free(folder: Path, resume: bool) -> None:
    """Refuse a folder that holds anything but a run to resume."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file. Give a new or empty folder.")
    if not _contents(folder) or (resume and (folder / "config.yaml").is_file()):
        return
    if resume:
        raise InputError(f"{folder} holds no run to resume: it has no config.yaml. Check out=.")
    if (folder / "journal.jsonl").is_file():
        raise InputError(
            f"{folder} already holds a run. Choose another out=, or continue it with resume=true."
        )
    raise InputError(f"{folder} is not empty. Give out= a new or empty folder.")


@contextmanager
def locked(folder: Path, by: str) -> Iterator[None]:
    """Hold the folder against another run or sweep. The system lets go if this process dies."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another {by} is using {folder}. Wait for it to end, or choose another out=."
        ) from None
    except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
        raise _unusable(folder, error) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(folder: Path, resume: bool) -> Iterator[None]:
    with locked(folder, "run"):
        check_free(folder, resume)
        for leftover in folder.glob("**/.*.partial"):
            leftover.unlink()
        yield


def remove_work(folder: Path) -> None:
    shutil.rmtree(folder / "work", ignore_errors=True)


def abandon(folder: Path) -> None:
    """Take back the files of a run that never got going, so that the same command can be mended."""
    remove_work(folder)
    shutil.rmtree(folder / "targets", ignore_errors=True)
    for name in ("journal.jsonl", "config.yaml"):
        (folder / name).unlink(missing_ok=True)


def _contents(folder: Path) -> list[Path]:
    entries = folder.iterdir() if folder.is_dir() else []
    return [entry for entry in entries if entry.name != LOCK and entry.suffix != ".partial"]


def _unusable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write to {folder}: {error.strerror}. Choose another out=.")
