"""Writing tables and plot labels, in which users' text stays text."""

import csv
import errno
import os
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

__all__ = ["check_writable", "plot_label", "spreadsheet_safe", "write_csv"]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def spreadsheet_safe(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. Numbers such as "-1" pass."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def write_csv(
    path: str | PathLike[str], header: Iterable[object], rows: Iterable[Iterable[object]]
) -> None:
    """Write a UTF-8 table in which no cell is a formula. None becomes an empty cell."""
    with open(path, "w", newline="", encoding="utf-8") as file:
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
