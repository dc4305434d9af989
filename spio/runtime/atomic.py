"""Writes a file so that it is either whole or as it was."""

import os
import threading
from pathlib import Path


def write_atomically(file: Path, content: bytes | str) -> None:
    partial = file.with_name(f".{file.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        partial.unlink(missing_ok=True)
