"""Reading a model's file, and replacing it safely."""

import io
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pydynnn._format import MAGIC


def read(path: str | os.PathLike[str]) -> bytes:
    """Read a file, but no more than the start of one that is plainly not a model."""
    with io.BufferedReader(io.FileIO(path)) as file:
        start = file.read(len(MAGIC))
        if start != MAGIC:
            return start
        if not file.seekable():
            return start + file.read()
        file.raw.seek(0)  # joining the start to the rest would copy it all
        return file.raw.readall()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Replace a file in one step, so that a kill or a full disk leaves the old one whole."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"cannot save to {os.fspath(path)}: it is not a regular file")
    folder = os.path.dirname(target)
    partial = os.path.join(folder, f".pydynnn-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                _inherit(target, partial)
            yield file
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


def _inherit(target: str, partial: str) -> None:
    """Give the new file the old one's permissions and, where allowed, its group, owner and ACL."""
    old = os.stat(target)
    if hasattr(os, "chown"):
        # Apart, since a member of the group may set that alone.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(partial, owner, group)
    os.chmod(partial, stat.S_IMODE(old.st_mode))
    with suppress(OSError):
        shutil.copystat(target, partial)
