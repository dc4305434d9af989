"""Writes a file so that it is either whole or as it was."""

import os
import threading
from contextlib import suppress
from pathlib import Path


def write_atomically(file: Path, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    try:
        if file.exists() and not file.is_file():  # a pipe or a device must not be replaced
            file.write_bytes(data)
        else:
            _replace(file.resolve(), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None


def _replace(file: Path, data: bytes) -> None:
    partial = file.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        partial.write_bytes(data)
        with suppress(OSError):  # a private file stays private
            partial.chmod(file.stat().st_mode)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
