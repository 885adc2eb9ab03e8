"""The container of a saved model, as docs/model-file.md describes it."""

import json
import os
import stat
import struct
from contextlib import suppress
from hashlib import sha256
from typing import Any

MAGIC = b"\x89DYNNN\r\n"
VERSION = 1

_PREFIX = struct.Struct("<8sIQQ")  # magic, version, header bytes, state bytes
_DIGEST_BYTES = 32


def pack(header: dict[str, Any], state: bytes) -> bytes:
    text = json.dumps(header, separators=(",", ":"), allow_nan=False).encode("ascii")
    prefix = _PREFIX.pack(MAGIC, VERSION, len(text), len(state))
    digest = sha256(prefix + text)
    digest.update(state)
    return b"".join((prefix, text, state, digest.digest()))


def unpack(content: bytes) -> tuple[Any, memoryview]:
    """Give the header and the core's state, or raise ValueError with what is wrong."""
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
    return json.loads(content[_PREFIX.size : state_start]), body[state_start:]


def read(path: str | os.PathLike[str]) -> bytes:
    """Read a file, but no more than the start of one that is plainly not a model."""
    with open(path, "rb") as file:
        start = file.read(len(MAGIC))
        return start + file.read() if start == MAGIC else start


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"cannot save to {os.fspath(path)}: it is not a regular file")
    folder = os.path.dirname(target)
    partial = os.path.join(folder, f".pydynnn-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.unlink(partial)
    # Makes the rename itself durable, where folders can be synced.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
