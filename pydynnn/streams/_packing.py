"""Compressed files and archives, and the binary formats that are only refused by name."""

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

from pydynnn.streams._options import ReadError, listed

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")

_START_BYTES = 512
_EXPORT, _UNPACK = "export its table as CSV or Parquet", "unpack it first"
_REFUSED = [
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook, or another Office file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\0", "a DuckDB database", _EXPORT),
    (rb"\x89HDF|CDF[\x01\x02\x05]", "an HDF5 or NetCDF file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _EXPORT),
    (rb"ORC[\0-\x08\x0b\x0c\x0e-\x1f]|ORC\n[\0-\x1f]", "an ORC file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"FEA1\0", "a Feather file of version 1", _EXPORT),
    (rb"RD[AX][23]\n[AX]\n|X\n\0\0\0", "an R data file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"<stata_dta>|[q-s][\x01\x02]\x01\0", "a Stata file", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _EXPORT),
    (rb"%PDF-\d", "a PDF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", _EXPORT),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb".{257}ustar(?:\0|  \0)", "a tar archive", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"\x1f\x9d", "compressed with Unix compress (.Z)", _UNPACK),
    (rb"\xff\x06\0\0sNaPpY", "compressed with Snappy", _UNPACK),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"),
]
_ZIPPED_FORMATS = {
    "xl/": "an Excel workbook",
    "word/": "a Word document",
    "META-INF/manifest.xml": "an OpenDocument file",
    "Index/Document.iwa": "a Numbers workbook",
}


def _open_zstd(file: Any) -> Any:
    import pyarrow

    source = pyarrow.PythonFile(_Borrowed(file), "r")
    return io.BufferedReader(pyarrow.CompressedInputStream(source, "zstd"))


class _Borrowed(io.RawIOBase):
    """Gives PyArrow what has arrived of a file, and keeps it from closing that file."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._file.read1(size)


def _open_zip(file: Any) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    for start, title in _ZIPPED_FORMATS.items():
        if len(names) > 1 and any(name.startswith(start) for name in names):
            raise ReadError(f"this is {title}, which cannot be read; {_EXPORT}")
    if names and all(name.endswith(".npy") for name in names):
        raise ReadError(f"this is a NumPy archive, which cannot be read; {_EXPORT}")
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
    complaints: tuple[type[Exception], ...]
    complaints = (*usual, zlib.error, lzma.LZMAError, zipfile.BadZipFile, *more)
    try:
        yield
    except complaints as error:
        if isinstance(error, ReadError) or not title:
            raise
        cause = " ".join(str(error).split())
        if "is encrypted" in cause:
            raise ReadError(f"the {title} data is encrypted; {_UNPACK}") from None
        raise ReadError(f"the {title} data is damaged or cut short ({cause})") from None
