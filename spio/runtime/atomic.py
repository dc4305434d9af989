"""Writes a file so that it is either whole or as it was."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def write_atomically(file: Path, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    with atomically(file) as stream:
        stream.write(data)


@contextmanager
def atomically(file: Path) -> Iterator[BinaryIO]:
    special = file.exists() and not file.is_file()  # a pipe or a device must not be replaced
    partial = file if special else file.resolve().with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        if not special:
            with suppress(OSError):  # a private file stays private
                partial.chmod(file.stat().st_mode)
            partial.replace(file.resolve())
    except OSError as error:
        if error.filename not in (None, os.fspath(partial)):
            raise
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        if not special:
            with suppress(OSError):
                partial.unlink()
