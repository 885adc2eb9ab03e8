"""Compressed files and archives, and the commonest binary formats that cannot be read."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pydynnn._extras import needed_for
from pydynnn.streams._options import ReadError, listed

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")

_START_BYTES = 512
_EXPORT, _UNPACK = "export its table as CSV or Parquet", "unpack it first"
_REFUSED = [
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook, or another Office file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"Obj\x01|ORC[\0-\x08]", "an Avro or ORC file", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb".{257}ustar(?:\0|  \0)", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18", "a 7z, RAR or LZ4 archive", _UNPACK),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"),
]


def _open_zstd(file: Any) -> Any:
    with needed_for("a Zstandard file"):
        import pyarrow

    return io.BufferedReader(pyarrow.CompressedInputStream(file, "zstd"))


def _open_zip(file: Any) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if {"[Content_Types].xml", "META-INF/manifest.xml"}.intersection(names):
        raise ReadError(f"this is an Excel workbook or an OpenDocument file; {_EXPORT}")
    if len(names) != 1:
        raise ReadError(
            f"this zip archive holds {len(names)} files ({listed(names, 6)}), not one; {_UNPACK}"
        )
    return archive.open(names[0])


_OPENERS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    # One byte, because a pipe may not have sent the second. No text starts with it.
    "gzip": (rb"\x1f", gzip.open),
    "bz2": (rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18", _open_zstd),
    "zip": (rb"PK(?:\x03\x04|\x05\x06)", _open_zip),
}


def unpacked(file: io.BufferedReader, live: bool) -> tuple[str, Any, bytes]:
    """Return the name of a file's packing, if it has one, what is inside, and its first bytes."""
    start = _start_of(file)
    packing = _packing_of(start)
    if not packing:
        return packing, file, start
    if packing == "zip" and live:
        raise ReadError("a zip archive keeps its index at the end, so it cannot be piped")
    with damage_reported(packing):
        content = _OPENERS[packing][1](file)
        start = _start_of(content)
    if inner := _packing_of(start):
        raise ReadError(f"this is {inner} data inside {packing} data; {_UNPACK}")
    return packing, content, start


def _packing_of(start: bytes) -> str:
    return next((name for name, (magic, _) in _OPENERS.items() if re.match(magic, start)), "")


def _start_of(file: io.BufferedReader) -> bytes:
    start = file.peek(_START_BYTES)[:_START_BYTES]
    for magic, title, advice in _REFUSED:
        if re.match(magic, start, re.DOTALL):
            raise ReadError(f"this is {title}, which cannot be read; {advice}")
    return start


@contextmanager
def damage_reported(title: str, *more: type[Exception]) -> Iterator[None]:
    """Turn a library's complaints about a file's bytes into a ReadError."""
    usual = (EOFError, OSError, RuntimeError, ValueError)
    complaints: Any = (*usual, zlib.error, lzma.LZMAError, zipfile.BadZipFile, *more)
    try:
        yield
    except complaints as error:
        if isinstance(error, ReadError) or not title:
            raise
        cause = " ".join(str(error).split())
        if "is encrypted" in cause:
            raise ReadError(f"the {title} data is encrypted; {_UNPACK}") from None
        raise ReadError(f"the {title} data is damaged or cut short ({cause})") from None
