"""What a file format provides: named columns of raw cells, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import MAX_COLUMNS, Options, ReadError, shown

BLOCK_CELLS = 1 << 18  # bounds the memory of formats whose rows can be much wider than their text


class Block(NamedTuple):
    """One or more rows, by column. `positions` has each row's line number, for messages."""

    columns: dict[str, Cells]
    positions: Sequence[int]


class Format(ABC):
    """A reader that splits a file into cells, and leaves their meaning to `Column`.

    Attributes
    ----------
    title : str
        The format's name in the description of a file.
    unit : str
        What a block's positions count.
    adds_columns : bool
        Whether later blocks can have columns that the first has not.
    declared : dict
        What the file itself says of its columns.
    notes : list of str
        Whatever else was assumed, for the description.
    plain : set of str
        Set by the caller between blocks: the columns that may come as arrays of numbers.
    named : bool
        Whether the column names come from the file.
    decimal : str or None
        The decimal mark, where the file plainly shows an unusual one.
    empty_rows : int
        How many rows were passed over because all their fields were empty.
    """

    title: str
    suffixes: ClassVar[tuple[str, ...]] = ()
    unit = "line"
    adds_columns = False
    named = True
    decimal: str | None = None
    empty_rows = 0

    def __init__(self, source: Input, options: Options) -> None:
        self.source = source
        self.options = options
        self.declared: dict[str, Declared] = {}
        self.notes: list[str] = []
        self.plain: set[str] = set()

    @staticmethod
    def recognises(source: Input) -> bool:
        """Whether the content shows this format, for a source whose name does not."""
        return False

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Yield the rows. From a live source, yield what has arrived before waiting for more."""

    def last_column(self, names: list[str]) -> str:
        """Return the default label, given the first block's column names."""
        return names[-1]


def check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"there are more than {MAX_COLUMNS:,} columns")
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ReadError(f"{count} columns are named {shown(name)}")


def split_plain(lines: list[str], separator: str, numeric: list[bool]) -> list[Cells] | None:
    """The fast path: split unquoted lines into columns, and parse the `numeric` ones, in C.

    Returns None if any line needs a closer look.
    """
    if not all(lines):
        return None
    fields = np.dtype([("", np.float64 if is_number else object) for is_number in numeric])
    try:
        rows = np.loadtxt(lines, fields, comments=None, delimiter=separator, ndmin=1)
    except ValueError:
        return split_plain(lines, separator, [False] * len(numeric)) if any(numeric) else None
    columns = (rows[name] for name in fields.names or ())
    return [cells.tolist() if cells.dtype == object else cells for cells in columns]
