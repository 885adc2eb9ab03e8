"""The bytes of a saved model or detector: a prefix, a JSON header, the arrays and a checksum."""

import io
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

MAGIC = b"\x89DYNNN\r\n"
VERSION = 3

Arrays = dict[str, NDArray[Any]]

_PREFIX = struct.Struct("<8sIQQ")  # magic, version, header bytes, state bytes
_DIGEST_BYTES = 32
_TYPES = {name: np.dtype("<" + name) for name in ("u1", "u4", "u8", "f4", "f8")}


def write(file: BinaryIO, header: dict[str, Any], arrays: Arrays) -> None:
    """Empty `arrays` into a file, so that each one's memory is freed as soon as it is written."""
    names = sorted(arrays)
    listed = {name: [arrays[name].dtype.str[1:], arrays[name].size] for name in names}
    text = json.dumps(header | {"arrays": listed}, separators=(",", ":"), allow_nan=False)
    state_bytes = sum(array.nbytes for array in arrays.values())
    start = _PREFIX.pack(MAGIC, VERSION, len(text), state_bytes) + text.encode("ascii")
    digest = sha256(start)
    file.write(start)
    for name in names:
        with arrays.pop(name).data as content:
            digest.update(content)
            file.write(content)
    file.write(digest.digest())


def pack(header: dict[str, Any], arrays: Arrays) -> bytes:
    """Give the bytes that `write` writes. It too empties `arrays`."""
    file = io.BytesIO()
    write(file, header, arrays)
    return file.getvalue()


def unpack(content: bytes) -> tuple[int, dict[str, Any]]:
    """Give the version and the header, or raise ValueError with what is wrong.

    The header's "arrays" are views of `content`. Version 1 has the bytes of its "state" instead.
    """
    if not content or not MAGIC.startswith(content[: len(MAGIC)]):
        raise ValueError("it is not a pydynnn model")
    if len(content) < _PREFIX.size:
        raise ValueError("it is cut short")
    _, version, header_bytes, state_bytes = _PREFIX.unpack_from(content)
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, newer than this pydynnn's {VERSION}: upgrade pydynnn"
        )
    state_start = _PREFIX.size + header_bytes
    end = state_start + state_bytes
    if len(content) < end + _DIGEST_BYTES:
        raise ValueError("it is cut short, or damaged")
    body = memoryview(content)[:end]
    if version < 1 or sha256(body).digest() != content[end:]:
        raise ValueError("it is damaged: its checksum does not match")
    header, state = json.loads(content[_PREFIX.size : state_start]), body[state_start:]
    if version == 1:
        return version, header | {"state": state}
    return version, header | {"arrays": _views(header["arrays"], state)}


@contextmanager
def distrusting_header() -> Iterator[None]:
    """Whatever a header of the wrong shape makes its reader raise becomes a ValueError."""
    try:
        yield
    except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"its header is malformed ({error})") from None


def _views(listed: dict[str, tuple[str, int]], state: memoryview) -> Arrays:
    arrays, position = {}, 0
    for name, (kind, length) in listed.items():
        if not 0 <= length <= (len(state) - position) // _TYPES[kind].itemsize:
            raise ValueError(f"its array {name!r} does not fit in it")
        arrays[name] = np.frombuffer(state, _TYPES[kind], length, position)
        position += arrays[name].nbytes
    if position != len(state):
        raise ValueError("it holds bytes that belong to no array")
    return arrays
