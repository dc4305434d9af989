"""From a path to its bytes, and from bytes to UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow

from ..errors import InputError
from ..phrases import did_you_mean, listed

_MEMORY_A_BYTE = 4  # the file, its parsed cells and the converted table are all held at once
_CHUNK = 1 << 26
# gzip shrinks nothing more than 1,032 times, but bzip2 shrinks a run of one byte far more.
_MOST_SHRUNK = 5000
STREAMS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pyarrow.input_stream(packed, compression="zstd"),
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_TABLES = {".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".jsonl", ".json", ".arff", ".data"}
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_MARKED = ["utf_16", "utf_32"]  # known by their first bytes, and so no guess
# A longer list guesses worse on small files: with Korean's cp949, Japanese was taken for it.
_GUESSED = ["cp1252", "cp1251", "cp1253", "cp932", "gb18030", "utf_16_le", "utf_16_be"]


def load_bytes(path: Path, memory: float) -> bytes:
    """The file's content, unpacked. Its first bytes tell how, whatever its name."""
    try:
        _check_size(path, path.stat().st_size, memory)
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(_why_absent(path)) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        for _ in range(3):  # as in .tar.gz
            data = _unpacked(data, path, memory)
    except (*DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Copy it again.") from None
    return data


def check_memory(name: str, needed: float, memory: float) -> None:
    if needed > memory:
        raise InputError(
            f"{name} is too large: it needs about {needed / 1e9:.3g} GB of memory, and the "
            f"limit is {memory / 1e9:.3g} GB. Use fewer rows or columns, a larger machine or a "
            "higher budget.memory_gb."
        )


def _check_size(path: Path, size: float, memory: float) -> None:
    check_memory(str(path), _MEMORY_A_BYTE * size, memory)


def _why_absent(path: Path) -> str:
    if re.match(r"[a-z][a-z0-9+]+:/", path.as_posix()):
        return "The table's path is a URL. spio reads local files: download the table first."
    neighbours = []
    with suppress(OSError):
        neighbours = [file.name for file in path.parent.iterdir()]
    return f"There is no file {path}.{did_you_mean(path.name, neighbours, cutoff=0.7)}"


def _unpacked(data: bytes, path: Path, memory: float) -> bytes:
    """Without its outermost packing, if it has any."""
    packed = io.BytesIO(data)
    for magic, opened in STREAMS.items():
        if data.startswith(magic):
            parts: list[bytes] = []
            with opened(packed) as stream:
                while part := stream.read(_CHUNK):
                    parts.append(part)
                    size = sum(map(len, parts))
                    # A stream does not state its size, so the part read so far foretells it.
                    _check_size(path, size * len(data) / packed.tell(), memory)
                    if size > max(_CHUNK, _MOST_SHRUNK * len(data)):
                        raise InputError(
                            f"{path} unpacks to over {_MOST_SHRUNK:,} times its size, which is "
                            "the limit. If it is a table, unpack it first."
                        )
            return b"".join(parts)
    if data[257:263] in (b"ustar\0", b"ustar "):
        tar = tarfile.TarFile(fileobj=packed)
        member = tar.getmember(_only_table([m.name for m in tar if m.isfile()], path))
        _check_size(path, member.size, memory)
        return (tar.extractfile(member) or io.BytesIO()).read()
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(packed)
        sizes = {
            entry.filename: entry.file_size for entry in archive.filelist if not entry.is_dir()
        }
        if {"[Content_Types].xml", "mimetype"} & set(sizes):  # a workbook, mostly markup
            check_memory(str(path), sum(sizes.values()), memory)
            return data
        name = _only_table(list(sizes), path)
        _check_size(path, sizes[name], memory)
        with archive.open(name) as stream:
            return stream.read(sizes[name] + 1)  # no further than it claims to go
    return data


def _only_table(names: list[str], path: Path) -> str:
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    tables = [name for name in names if PurePosixPath(name).suffix.lower() in _TABLES] or names
    if len(tables) != 1:
        held = listed(tables) or "no file"
        raise InputError(f"{path} holds {held}. Unpack it, and give the path of one table.")
    return tables[0]


def to_utf8(
    data: bytes, name: str, encoding: str | None, likely: str | None
) -> tuple[bytes, str | None]:
    """UTF-8 with plain line ends, and the encoding that was given or guessed, if any."""
    encoding = None if data.startswith(_MARKS) else encoding
    try:
        data = data.decode(encoding or "utf-8").encode()
    except UnicodeError as error:
        # Only now: asked about valid UTF-8, the detector misread 3 of 9 tables.
        from charset_normalizer import from_bytes

        candidates = _MARKED + ([likely] if likely else _GUESSED)
        if encoding or not (guess := from_bytes(data, cp_isolation=candidates, threshold=1).best()):
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{name} is not a table, or not in {encoding or 'UTF-8'}: see line {line:,}. Set "
                "data.encoding to the file's encoding, or save it as UTF-8."
            ) from None
        data, encoding = str(guess).encode(), None if guess.encoding in _MARKED else guess.encoding
    data = data.replace(codecs.BOM_UTF8, b"").replace(b"\0", b"").removesuffix(b"\x1a")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data, encoding
