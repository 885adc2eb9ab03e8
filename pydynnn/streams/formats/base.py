"""What a file format provides: named columns of raw cells, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from pydynnn._binding.csv import Fields
from pydynnn._columns import Texts, Times
from pydynnn._table import Table
from pydynnn.streams._input import Input
from pydynnn.streams._options import Options, ReadError, shown
from pydynnn.streams._spelling import GAP_WORDS, Kind

BLOCK_BYTES = 1 << 19
BLOCK_CELLS = 1 << 18  # bounds the memory of formats whose rows can be much wider than their text

_MAX_COLUMNS = 100_000

# A column as a format gives it. An array of objects holds lists and dicts.
Cells = list[Any] | NDArray[Any] | Texts | Times


class Declared(NamedTuple):
    """What the format or the caller says that a column holds."""

    kind: Kind | None = None
    gaps: frozenset[str] = GAP_WORDS  # among words
    levels: Collection[str] = ()  # the only values that it may have
    date_format: tuple[str, ...] = ()
    date_title: str = "YYYY-MM-DD"  # the form of its dates, for messages
    whole: bool = False  # the categories are whole numbers, and stay so as labels
    strict: bool = False  # a word among its numbers or dates is refused
    wrapped: bool = False  # its numbers may have a unit or brackets around them
    is_time: bool = False  # digits such as 20240131 are dates
    unreadable: str = ""  # the name of a type that cannot be a feature


class Block(NamedTuple):
    """One or more rows, by column."""

    columns: dict[str, Cells]
    positions: Sequence[int]  # each row's line number, for messages
    spelled: Callable[[str], Cells] | None = None  # a column as text, where `columns` is not
    sparse: Table | None = None  # the features, where `columns` has only the label

    def cells(self, name: str, *, as_spelled: bool = False) -> Cells:
        if name not in self.columns:
            return [None] * len(self.positions)
        return self.spelled(name) if as_spelled and self.spelled else self.columns[name]


class Format(ABC):
    """A reader that splits a file into cells, and leaves their spelling to `Column`."""

    title: str
    suffixes: ClassVar[tuple[str, ...]] = ()
    unit = "line"  # what a block's positions count
    adds_columns = False  # whether later blocks can have columns that the first has not
    is_sparse = False
    named = True  # whether the column names come from the file
    decimal: str | None = None  # the decimal mark, where the file plainly shows an unusual one
    gaps = GAP_WORDS  # among words, where the format has no null of its own
    problem: ReadError | None = None  # the first bad line; reading goes on, to find other problems
    empty_rows = 0  # passed over because all their fields were empty

    def __init__(self, source: Input, options: Options) -> None:
        self.source, self.options = source, options
        self.declared: dict[str, Declared] = {}  # what the file itself says of its columns
        self.notes: list[str] = []  # whatever else was assumed, for the description

    @staticmethod
    def recognises(source: Input, options: Options) -> bool:
        """Whether the content shows this format, for a source whose name does not."""
        return False

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Yield the rows. From a live source, yield what has arrived before waiting for more."""

    def last_column(self, names: list[str]) -> str:
        """Return the default label, given the first block's column names."""
        return names[-1]


def split(text: str, lines: range, names: list[str], separator: str, decimal: str) -> Block | None:
    """Split and parse lines in C. Give None unless each is a regular row with these columns."""
    try:
        fields = Fields(text, len(lines), len(names), separator, decimal)
        columns: dict[str, Cells] = {name: fields.parsed(n) for n, name in enumerate(names)}
    except ValueError:
        return None
    places = {name: place for place, name in enumerate(names)}
    return Block(columns, lines, lambda name: fields.spelled(places[name]))


def numbered(text: str, lines: range) -> dict[int, str]:
    """Give the lines that are not blank, by their numbers."""
    return {n: line for n, line in zip(lines, text.split("\n"), strict=False) if line.strip()}


def check_width(columns: int) -> None:
    if columns > _MAX_COLUMNS:
        raise ReadError(f"there are more than {_MAX_COLUMNS:,} columns")


def check_names(names: Sequence[str]) -> None:
    check_width(len(names))
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ReadError(f"{count} columns are named {shown(name)}")
