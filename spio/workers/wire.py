"""How a worker's result travels: JSON, arrays and bytes. Reading it runs no code."""

import json
import struct
from typing import Any, BinaryIO

import numpy as np

_LENGTH = struct.Struct("<Q")


def write(value: Any, stream: BinaryIO) -> None:
    buffers: list[bytes] = []

    def pack(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, bytes):
            buffers.append(item)
            return {"__bytes__": len(item)}
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            buffers.append(item.tobytes())
            return {"__bytes__": item.nbytes, "dtype": item.dtype.str, "shape": item.shape}
        raise TypeError(f"A worker cannot return a {type(item).__name__}.")

    header = json.dumps(value, default=pack).encode()
    stream.writelines([_LENGTH.pack(len(header)), header, *buffers])


def read(data: bytes) -> Any:
    """The value that `write` wrote. Raises ValueError for anything else, or a part of it."""
    position = 0

    def take(size: int) -> bytes:
        nonlocal position
        if not 0 <= size <= len(data) - position:
            raise ValueError("The result is cut short.")
        position += size
        return data[position - size : position]

    def unpack(item: dict[str, Any]) -> Any:
        if "__bytes__" not in item:
            return item
        buffer = take(item["__bytes__"])
        if "dtype" not in item:
            return buffer
        return np.frombuffer(buffer, dtype=item["dtype"]).reshape(item["shape"]).copy()

    try:
        return json.loads(take(*_LENGTH.unpack(take(_LENGTH.size))), object_hook=unpack)
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError("The result is malformed.") from error
