"""Reading a model's file, and replacing it safely."""

import io
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeVar

from pydynnn._format import MAGIC

if sys.platform != "win32":
    import fcntl

# A new file is written under a name of this form, and then renamed.
_PREFIX, _SUFFIX = ".pydynnn-", ".partial"
_saves_without_sweep = 0
T = TypeVar("T")

# Windows refuses to replace a file that is open, and to open one that is being replaced.
BUSY_SECONDS = 5.0 if sys.platform == "win32" else 0.0


def _when_free(action: Callable[[], T]) -> T:
    deadline = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.002)
    return action()


def read(path: str | os.PathLike[str]) -> bytes:
    """Read a file, but no more than the start of one that is plainly not a model."""
    with io.BufferedReader(_when_free(lambda: io.FileIO(path))) as file:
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
    _sweep(folder)
    partial = os.path.join(folder, f"{_PREFIX}{os.urandom(8).hex()}{_SUFFIX}")
    try:
        with open(partial, "xb") as file, _marked_in_use(file):
            with suppress(FileNotFoundError):
                _inherit(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()  # Windows cannot rename an open file
            _when_free(lambda: os.replace(partial, target))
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


@contextmanager
def _marked_in_use(file: BinaryIO) -> Iterator[None]:
    """Hold a lock that outlasts closing the file, but not the death of this process."""
    if sys.platform == "win32":  # where an open file cannot be deleted
        yield
        return
    with open(os.dup(file.fileno()), "wb") as holder:
        with suppress(OSError):  # on a file system without locks, no sweep gets one either
            fcntl.flock(holder, fcntl.LOCK_EX)
        yield


def _sweep(folder: str) -> None:
    """Delete the partial files that killed writers have left in a folder."""
    global _saves_without_sweep
    if _saves_without_sweep > 0:
        _saves_without_sweep -= 1
        return
    with suppress(OSError):
        names = os.listdir(folder)
        _saves_without_sweep = len(names) // 1000  # so a save lists about 1,000 names at most
        for name in names:
            if name.startswith(_PREFIX) and name.endswith(_SUFFIX):
                with suppress(OSError):
                    _delete_if_abandoned(os.path.join(folder, name))


def _delete_if_abandoned(path: str) -> None:
    found = os.lstat(path)
    # A writer takes its lock before its first byte, so a new empty file may be about to get one.
    # On Windows, a whole file may be closed and waiting for its target to be free.
    may_be_unmarked = not found.st_size or sys.platform == "win32"
    is_new = time.time() - found.st_mtime < 60
    if (may_be_unmarked and is_new) or not stat.S_ISREG(found.st_mode):
        return
    if sys.platform != "win32":
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # raises while the writer lives
    os.unlink(path)


def _inherit(target: str, partial: str) -> None:
    """Give the new file the old one's permissions and, where allowed, its group, owner and ACL."""
    if sys.platform == "win32":
        return  # it takes the folder's ACL, and a read-only copy could not be cleared away
    old = os.stat(target)
    # Apart, since a member of the group may set that alone.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.chown(partial, owner, group)
    os.chmod(partial, stat.S_IMODE(old.st_mode))
    with suppress(OSError):
        shutil.copystat(target, partial)
