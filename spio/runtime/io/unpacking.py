"""From a path to its bytes, and from bytes to UTF-8."""

import bz2
import codecs
import difflib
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

from ..errors import InputError
from ..phrases import listed

_MEMORY_A_BYTE = 4  # the file, its parsed cells and the converted table are all held at once
_CHUNK = 1 << 26
_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ\x00": lzma}
_STREAMS |= {b"BZh%d1AY" % level: bz2 for level in range(1, 10)}
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_MARKS = {  # UTF-32's begins with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8_r", "cp874"]
_LEGACY += ["cp932", "euc_jp", "gb18030", "big5", "cp949"]
_TABLES = {".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".jsonl", ".json", ".arff", ".data"}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError)


def load_bytes(path: Path, memory: float) -> bytes:
    """The file's content, unpacked. Its first bytes tell how, whatever its name."""
    try:
        check_memory(str(path), _MEMORY_A_BYTE * path.stat().st_size, memory)
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"There is no file {path}.{_similar_file(path)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        for _ in range(3):  # as in .tar.gz
            if (stream := _opened(data, path)) is None:
                break
            with stream:
                parts = [stream.read(_CHUNK)]
                while parts[-1]:
                    check_memory(str(path), _MEMORY_A_BYTE * sum(map(len, parts)), memory)
                    parts.append(stream.read(_CHUNK))
            data = b"".join(parts)
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Copy it again.") from None
    return data


def check_memory(name: str, needed: float, memory: float) -> None:
    if needed > memory:
        raise InputError(
            f"{name} is too large: it needs at least {needed / 1e9:.3g} GB of memory, and the "
            f"limit is {memory / 1e9:.3g} GB. Use fewer rows or columns, a larger machine or a "
            "higher budget.memory_gb."
        )


def _similar_file(path: Path) -> str:
    with suppress(OSError):
        names = [file.name for file in path.parent.iterdir()]
        if close := difflib.get_close_matches(path.name, names, n=1, cutoff=0.7):
            return f" Did you mean {path.with_name(close[0])}?"
    return ""


def _opened(data: bytes, path: Path) -> Any:
    packed = io.BytesIO(data)
    for magic, module in _STREAMS.items():
        if data.startswith(magic):
            return module.open(packed)
    if data.startswith(_ZSTANDARD):
        import pyarrow

        return pyarrow.input_stream(packed, compression="zstd")
    if data[257:263] in (b"ustar\0", b"ustar "):
        tar = tarfile.TarFile(fileobj=packed)
        return tar.extractfile(_only_table([m.name for m in tar if m.isfile()], path))
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(packed)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if not {"[Content_Types].xml", "mimetype"} & set(names):  # or it is a workbook
            return archive.open(_only_table(names, path))
    return None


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
    """UTF-8 with plain line ends, and the legacy encoding that it was in, if any."""
    marked = next((codec for mark, codec in _MARKS.items() if data.startswith(mark)), None)
    legacy = None
    if codec := marked or encoding or _unmarked_utf16(data):
        try:
            data = data.decode(codec).encode()
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            if marked != "utf-8":
                raise InputError(
                    f"Line {line:,} of {name} is not valid {codec}. Set data.encoding to the "
                    "file's encoding, or save it as UTF-8."
                ) from None
            data, legacy = _from_legacy(data.removeprefix(codecs.BOM_UTF8), likely)
        legacy = legacy or (None if marked else encoding)
    elif len(re.findall(rb"[\x01-\x08\x0e-\x19]", data[:4000])) > max(2, len(data[:4000]) / 50):
        raise InputError(
            f"{name} is not a table that spio reads: CSV, TSV, Parquet, Feather, Excel, JSON "
            "Lines or ARFF."
        )
    elif not data.isascii():
        data, legacy = _from_legacy(data, likely)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.replace(codecs.BOM_UTF8, b"").replace(b"\0", b"").removesuffix(b"\x1a"), legacy


def _unmarked_utf16(data: bytes) -> str | None:
    even, odd = data[:2000:2].count(0), data[1:2000:2].count(0)
    if max(even, odd) > len(data[:2000]) / 4 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _from_legacy(data: bytes, likely: str | None) -> tuple[bytes, str | None]:
    text = data.decode(errors="surrogateescape")
    if not (bad := len(data) - len(text.encode(errors="ignore"))):
        return data, None
    if len(data) - len(text) > 2 * bad:  # UTF-8, with a few lines pasted in from Windows
        mended = re.sub("[\udc80-\udcff]", lambda m: _western(bytes([ord(m[0]) & 255])), text)
        return mended.encode(), "cp1252"
    for codec in filter(None, (likely, _detect(data))):
        with suppress(UnicodeError):
            return data.decode(codec).encode(), codec
    return _western(data).encode(), "cp1252"


def _western(data: bytes) -> str:
    return data.decode("cp1252", errors="replace")


def _detect(data: bytes) -> str:
    first = len(data) - len(data.lstrip(bytes(range(128))))
    head = data[max(0, first - 50) : first + 200_000]
    runs = re.findall(rb"[\x80-\xff]+", head)
    # Western text has an accent here and there; detectors often mistake it for its neighbours.
    if sum(map(len, runs)) < 1.5 * len(runs) and not re.search(rb"[\x81-\x83\x8d\x8f\x90]", head):
        return "cp1252"
    for codec in ("cp932", "euc_jp"):  # kana settle what short cells leave to chance
        text = head.decode(codec, errors="replace")[:-1]
        kana = len(re.findall("[\\u3041-\\u30ff]", text))
        if "\ufffd" not in text and kana > len(re.findall(r"[^\0-\x7f]", text)) / 5:
            return codec
    with suppress(ImportError):
        from charset_normalizer import from_bytes

        words = re.findall(rb"[^,;\t\r\n]*[\x80-\xff][^,;\t\r\n]*", head[:20_000])[:-1] or runs
        if best := from_bytes(b" ".join(words), cp_isolation=_LEGACY).best():
            return str(best.encoding)
    return "cp1252"
