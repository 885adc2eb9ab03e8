"""From what a caller names (files, patterns, Parquet folders) to the files to read, in order."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from pydynnn._columns import Texts
from pydynnn.streams._options import ReadError, listed
from pydynnn.streams.formats.base import Block, Format

_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLES = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}

# A file's path, and the columns that its folders name, as in ``year=2024/``.
Part = tuple[str, dict[str, str]]


def parts_of(sources: list[str]) -> list[Part]:
    """A name that exists is never a pattern, and one that matches nothing is left to fail."""
    parts = []
    for source in sources:
        matches = [] if os.path.lexists(source) else glob.glob(source, recursive=True)
        if source.endswith("**"):  # which matches folders, and also every file in them
            matches = list(filter(os.path.isfile, matches))
        once = {os.path.realpath(path): path for path in sorted(matches, reverse=True)}
        for path in sorted(once.values(), key=_natural) or [source]:
            is_folder = path != "-" and os.path.isdir(path)
            parts += _in_folder(Path(path)) if is_folder else [(path, {})]
    if not parts:
        raise ValueError("source must name at least one file")
    paths = [path for path, _ in parts]
    if paths[1:] or paths != sources:  # one file by its own name is plainly meant
        _refuse_tables({path.resolve().parent for path in filter(_is_parquet, map(Path, paths))})
    return parts


def _refuse_tables(folders: Iterable[Path]) -> None:
    for folder in sorted({each for inner in folders for each in (inner, *inner.parents)}):
        for title, mark in _TABLES.items():
            if glob.glob(mark, root_dir=folder):
                raise ReadError(
                    f"{folder} holds a table in the {title} format, whose files may have deleted "
                    "or replaced rows; export it as plain Parquet"
                )


def fitted(block: Block, partition: dict[str, str], names: list[str], format: Format) -> Block:
    """Add a part's partition columns, and check that it has the `names` of the first block."""
    # They come first, so that the default label is still the last column of the file.
    codes = np.zeros(len(block.positions), np.int32)
    columns = {key: Texts(codes, [value]) for key, value in partition.items()} | block.columns
    if names and not format.adds_columns and list(columns) != names:
        if not format.named and len(columns) == len(names):  # the rest of a file that was split
            columns = dict(zip(names, columns.values(), strict=True))
        elif odd := columns.keys() ^ names:
            raise ReadError(f"its columns differ from the first file's in {listed(sorted(odd))}")
        else:
            columns = {name: columns[name] for name in names}
    return block._replace(columns=columns)


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follow links, but to each folder once. Pass over hidden names, as Spark and Arrow do."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith(("_", ".")) and "=" not in path.name:
            continue
        if not path.exists():
            raise ReadError(f"{path} is a link to something that is not there")
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files_in(path, seen)


def _in_folder(folder: Path) -> list[Part]:
    parts = []
    for path in filter(_is_parquet, _files_in(folder, set())):
        names = path.relative_to(folder).parts[:-1]
        pairs = (map(unquote, name.split("=", 1)) for name in names if "=" in name)
        parts.append((str(path), {key: v.replace(_HIVE_NULL, "") for key, v in pairs}))
    if not parts:
        raise ReadError(
            f"{folder} is a directory without Parquet files; name its files, or give a pattern "
            f"such as {str(folder / '*.csv')!r}"
        )
    return parts


def _is_parquet(path: Path) -> bool:
    """By name too, so that a damaged part is refused and not passed over."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _PARQUET_SUFFIXES or file.read(4) == b"PAR1"


def _natural(path: str | Path) -> list[str | int]:
    """Sort "part-2" before "part-10"."""
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
