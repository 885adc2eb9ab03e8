"""Writing tables and plot labels, in which users' text stays text."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO

from pydynnn.models._file import replacing

__all__ = ["check_writable", "plot_label", "replacing_text", "spreadsheet_safe", "write_csv"]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def spreadsheet_safe(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as "-1" pass."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


@contextmanager
def replacing_text(path: str | PathLike[str]) -> Iterator[TextIO]:
    """Write UTF-8 text, and leave an earlier file whole if that fails."""
    is_device = os.path.exists(path) and not os.path.isfile(path)  # such as /dev/stdout
    with open(path, "wb") if is_device else replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        yield text
        text.detach()


def write_csv(
    path: str | PathLike[str], header: Iterable[object], rows: Iterable[Iterable[object]]
) -> None:
    """Write a UTF-8 table in which no cell is a formula. None becomes an empty cell."""
    with replacing_text(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, header))
        writer.writerows(map(spreadsheet_safe, row) for row in rows)


def plot_label(text: object) -> str:
    """Return a label that matplotlib draws as it is written."""
    label = str(text).replace("$", r"\$")
    # Legends leave out a label that starts with an underscore.
    return "\N{ZERO WIDTH SPACE}" + label if label.startswith("_") else label


def check_writable(path: Path) -> None:
    """Refuse an output file now, and not after the work that it is meant to keep."""
    if path.is_dir():
        code = errno.EISDIR
    elif not path.parent.is_dir():
        code = errno.ENOENT
    elif not os.access(path.parent, os.W_OK):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), str(path))
