"""What a file format provides: named columns of raw cells, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import ClassVar, NamedTuple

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
    named : bool
        Whether the column names come from the file.
    decimal : str or None
        The decimal mark, where the file plainly shows an unusual one.
    """

    title: str
    suffixes: ClassVar[tuple[str, ...]] = ()
    unit = "line"
    adds_columns = False
    named = True
    decimal: str | None = None

    def __init__(self, source: Input, options: Options) -> None:
        self.source = source
        self.options = options
        self.declared: dict[str, Declared] = {}
        self.notes: list[str] = []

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


def split_evenly(lines: list[str], separator: str) -> list[list[str]] | None:
    """Split unquoted lines into columns, if all have as many fields. The readers' fast path."""
    counts = set(map(str.count, lines, repeat(separator)))
    if len(counts) > 1:
        return None
    width = counts.pop() + 1
    cells = separator.join(lines).split(separator)
    return [cells[column::width] for column in range(width)]
