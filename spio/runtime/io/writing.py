"""Writes a table as comma-separated UTF-8, or as Parquet."""

import sys
from pathlib import Path

import pandas as pd

from ..atomic import write_atomically


def write_table(frame: pd.DataFrame, file: Path | None) -> None:
    """Parquet if the name says so, and otherwise CSV."""
    if file is not None and file.suffix.lower() == ".parquet":
        write_atomically(file, frame.to_parquet(index=False))
    else:
        write_csv(frame, file)


def write_csv(frame: pd.DataFrame, file: str | Path | None) -> None:
    """To standard output if `file` is None. A file is either whole or as it was."""
    content = frame.to_csv(index=False, lineterminator="\n").encode(errors="replace")
    if file is None:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):  # past the locale's encoding
            sys.stdout.buffer.write(content)
        else:
            sys.stdout.write(content.decode())
        sys.stdout.flush()
        return
    path = Path(file)
    if path.is_symlink():  # such as /dev/stdout, whose file must not be replaced
        path.write_bytes(content)
    else:
        write_atomically(path, content)
