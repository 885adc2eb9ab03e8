"""What a file format provides: named columns of raw cells, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, Times
from pydynnn._table import Table
from pydynnn.streams._columns import Cells, Declared
from pydynnn.streams._input import Input
from pydynnn.streams._options import MAX_COLUMNS, Options, ReadError, shown
from pydynnn.streams._spelling import GAP_WORDS

BLOCK_BYTES = 1 << 19
BLOCK_CELLS = 1 << 18  # bounds the memory of formats whose rows can be much wider than their text
FEW_LINES = 100  # Python splits so few in less time than a call to Arrow takes

_USUAL_GAPS = ["", "?", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "\\N", "None", "-", "NaT"]
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Block(NamedTuple):
    """One or more rows, by column."""

    columns: dict[str, Cells]
    positions: Sequence[int]  # each row's line number, for messages
    spelled: Callable[[str], Cells | None] | None = None  # a column as text, where `columns` is not
    sparse: Table | None = None  # the features, where `columns` has only the label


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
        self.plain: dict[str, str | None] = {}  # set between blocks: `Column.plain`, by name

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

    def tokenize(self, text: str, count: int, separator: str, names: list[str]) -> Any:
        """Split `count` lines with Arrow into a list of `Cells`. None unless each is a row."""
        if count < FEW_LINES or not separator.isascii():
            return None
        import pyarrow as pa
        from pyarrow import csv

        keys, data = list(map(str, range(len(names)))), text.encode(errors="replace")
        reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=keys)
        parsing = csv.ParseOptions(delimiter=separator, quote_char='"' in text and '"')
        converting = csv.ConvertOptions(check_utf8=False, null_values=_USUAL_GAPS)
        converting.decimal_point = self.options.decimal or self.decimal or "."
        coded = pa.dictionary(pa.int32(), pa.string())
        plain = self.plain
        if "int64" in plain.values() and _has_padded_number(data, separator):
            plain = {name: kind for name, kind in plain.items() if kind != "int64"}
        # If a cell is not of its column's plain type, all go to `Column` as they are spelled.
        for kinds in [plain, {}] if any(plain.values()) else [{}]:
            types = (kinds.get(name) or coded for name in names)
            converting.column_types = dict(zip(keys, types, strict=True))
            with suppress(pa.ArrowInvalid):
                table = csv.read_csv(pa.py_buffer(data), reading, parsing, converting)
                return list(map(arrow_cells, table.columns)) if len(table) == count else None
        return None


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether a field starts like "007" or "0x1f", which Arrow would take for a plain integer."""
    letters = np.frombuffer(b"\n" + data, np.uint8)
    before, after = letters[:-2], letters[2:]
    starts = (before == ord(separator)) | (before == ord("\n")) | (before == ord('"'))
    goes_on = (after - np.uint8(ord("0")) < 10) | (after | 32 == ord("x"))
    return bool(np.any(starts & (letters[1:-1] == ord("0")) & goes_on))


def arrow_cells(column: Any) -> Any:
    """Give an Arrow column of numbers, times or a dictionary as `Cells`. Arrow's own `to_numpy`
    imports pandas, which takes longer than most files take to read."""
    from pyarrow import types

    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(array.type):
        return Texts(_numbers(array.indices, -1).astype(np.int32), array.dictionary.to_pylist())
    if types.is_temporal(array.type):
        seconds = _numbers(array, np.nan) / _TICKS_PER_SECOND[array.type.unit]
        return Times(seconds) if types.is_timestamp(array.type) else seconds
    numbers = _numbers(array, np.nan)
    is_rounded = array.null_count and types.is_integer(array.type) and np.any(abs(numbers) >= 2**53)
    return array.to_pylist() if is_rounded else numbers


def _numbers(array: Any, gap: float) -> NDArray[Any]:
    name, (valid, data), stop = str(array.type), array.buffers(), array.offset + len(array)
    kind = "u" if name.startswith("uint") else "f" if "float" in name or name == "double" else "i"
    values = np.frombuffer(data, f"{kind}{array.type.bit_width // 8}", stop)[array.offset :]
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), count=stop, bitorder="little")
    return np.where(bits[array.offset :], values, np.array([gap]))


def check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"there are more than {MAX_COLUMNS:,} columns")
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ReadError(f"{count} columns are named {shown(name)}")
