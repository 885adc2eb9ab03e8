"""From what a caller names (files, patterns, Parquet folders) to the files to read, in order."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from pydynnn._columns import Texts
from pydynnn.streams._cells import BLANKS, Kind, looks_like
from pydynnn.streams._columns import Declared
from pydynnn.streams._options import ReadError, listed
from pydynnn.streams.formats.base import Block, Format

_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    """One file. `partition` holds the columns that its folders name, as in ``year=2024/``."""

    path: str
    partition: dict[str, str]
    worded: frozenset[str] = frozenset()  # those of them that hold a word in some file


def parts_of(sources: Iterable[str]) -> list[Part]:
    """A name that exists is never a pattern, and one that matches nothing is left to fail."""
    parts = []
    for source in sources:
        matches = [] if os.path.lexists(source) else sorted(glob.glob(source), key=_natural)
        for path in matches or [source]:
            is_folder = path != "-" and os.path.isdir(path)
            parts += _in_folder(Path(path)) if is_folder else [Part(path, {})]
    if not parts:
        raise ValueError("source must name at least one file")
    return parts


def fitted(block: Block, part: Part, names: list[str], format: Format) -> Block:
    """Add a part's partition columns, and check that it has the `names` of the first block."""
    columns = block.columns
    if part.partition:
        # They come first, so that the default label is still the last column of the file.
        codes = np.zeros(len(block.positions), np.int32)
        worded = dict.fromkeys(part.worded, Declared(Kind.CATEGORY, gaps=BLANKS))
        format.declared = worded | format.declared
        columns = {key: Texts(codes, [value]) for key, value in part.partition.items()} | columns
    if names and not format.adds_columns and list(columns) != names:
        if not format.named and len(columns) == len(names):  # the rest of a file that was split
            columns = dict(zip(names, columns.values(), strict=True))
        elif odd := columns.keys() ^ names:
            raise ReadError(f"its columns differ from the first file's in {listed(sorted(odd))}")
        else:
            columns = {name: columns[name] for name in names}
    return block._replace(columns=columns)


def _in_folder(folder: Path) -> list[Part]:
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise ReadError(
            f"{folder} is a Delta Lake or Iceberg table, whose files may hold deleted rows; "
            "export it as plain Parquet"
        )
    parts = []
    for path in sorted(folder.rglob("*"), key=_natural):
        names = path.relative_to(folder).parts
        is_hidden = any(name.startswith(("_", ".")) and "=" not in name for name in names)
        if not is_hidden and path.is_file() and _is_parquet(path):
            pairs = (map(unquote, name.split("=", 1)) for name in names[:-1] if "=" in name)
            partition = {key: "" if value == _HIVE_NULL else value for key, value in pairs}
            parts.append(Part(str(path), partition))
    if not parts:
        raise ReadError(
            f"{folder} is a directory without Parquet files; name its files, or give a pattern "
            f"such as {str(folder / '*.csv')!r}"
        )
    cells = {cell for part in parts for cell in part.partition.items()}
    worded = frozenset(key for key, text in cells if looks_like(text) is Kind.CATEGORY)
    return [part._replace(worded=worded) for part in parts]


def _is_parquet(path: Path) -> bool:
    """By name too, so that a damaged part is refused and not passed over."""
    with path.open("rb") as file:
        return path.suffix.lower() in _PARQUET_SUFFIXES or file.read(4) == b"PAR1"


def _natural(path: str | Path) -> list[str | int]:
    """Sort "part-2" before "part-10"."""
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
