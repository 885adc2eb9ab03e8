"""The forms in which rows travel between streams, evaluation and models."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Label = int | str | bool

CHUNK_ROWS = 4096


class Texts(NamedTuple):
    """A column of strs. Row i holds ``values[codes[i]]``, or nothing where its code is -1."""

    codes: NDArray[np.int32]
    values: Sequence[str]


class Times(NamedTuple):
    """A column of time stamps, as seconds since 1970 in UTC; NaN is missing. `offsets` says how
    many seconds each one's local clock is ahead of UTC, and is None for times without a zone."""

    seconds: NDArray[np.float64]
    offsets: NDArray[np.float64] | None = None


class Sparse(NamedTuple):
    """Compressed sparse rows. Row i holds ``values[starts[i]:starts[i + 1]]``, in the features
    that the same slice of `indices` numbers."""

    starts: NDArray[np.int64]
    indices: NDArray[np.int64]
    values: NDArray[np.float64]


# A plain array is of float64, with NaN for missing, or of any objects that a row may hold.
Column = NDArray[Any] | Texts | Times


class Timestamp(float):
    """One value of `Times`: a float to other code, and a time stamp to our models."""

    offset: float | None = None


class _Pair(NamedTuple):
    names: tuple[Hashable, ...]
    values: NDArray[Any]


class Table(_Pair):
    """Rows with named columns, as the pair `(names, values)`.

    Attributes
    ----------
    names : tuple
    values : 2-D array
        Of float64, or of objects: floats, strs, None, lists and dicts. Times are seconds.
    columns : tuple or None
        In a table from a file, the same cells by column, each in its own type.
    """

    __slots__ = ()
    columns: tuple[Column, ...] | None = None


class ColumnTable(Table):
    """A table that is held by column, and makes `values` only when they are asked for.

    Attributes
    ----------
    rows : int
    times : dict of float64 arrays
        The columns that were asked for as seconds, whether or not they are features.
    kept : dict of Texts
        The columns that were asked for as the file spells them.
    """

    columns: tuple[Column, ...]
    rows: int
    times: dict[str, NDArray[np.float64]]
    kept: dict[str, Texts]

    def __new__(
        cls,
        names: tuple[Hashable, ...],
        columns: tuple[Column, ...],
        rows: int,
        times: dict[str, NDArray[np.float64]] | None = None,
        kept: dict[str, Texts] | None = None,
    ) -> "ColumnTable":
        table = tuple.__new__(cls, (names, None))
        table.columns, table.rows, table.times, table.kept = columns, rows, times or {}, kept or {}
        return table

    @cached_property
    def values(self) -> NDArray[Any]:
        cells = [cells_of(column) for column in self.columns]
        has_objects = any(column.dtype == object for column in cells)
        values = np.empty((self.rows, len(cells)), dtype=object if has_objects else np.float64)
        for index, column in enumerate(cells):
            values[:, index] = column
        return values

    # The tuple's own second item is a placeholder, so whatever would read it is redirected.

    def __iter__(self) -> Iterator[Any]:
        return iter((self.names, self.values))

    def __getitem__(self, index: Any) -> Any:
        return (self.names, self.values)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnTable, (self.names, self.columns, self.rows, self.times, self.kept)

    def __repr__(self) -> str:
        return repr(Table(*self))

    def _replace(self, **changes: Any) -> Table:  # type: ignore[override]
        return Table(*self)._replace(**changes)


class TableRow(dict[Hashable, Any]):
    """One row of a table. Unlike a plain dict's, its order counts, so that a model fed row by row
    lays out its columns as one fed the whole table does."""

    __slots__ = ()


Rows = NDArray[Any] | Table | Sparse
Chunk = tuple[Rows, NDArray[Any]]
Selection = slice | NDArray[np.bool_]


def cells_of(column: Column) -> NDArray[Any]:
    """Give a column as one array: strs and None for `Texts`, and seconds for `Times`."""
    if isinstance(column, Texts):
        return np.array([*column.values, None], dtype=object)[column.codes]
    return column.seconds if isinstance(column, Times) else column


def column_part(column: Any, rows: Selection) -> Any:
    """Give some rows of a `Column`, in the same type."""
    if isinstance(column, Times):
        return Times(column.seconds[rows], None if column.offsets is None else column.offsets[rows])
    if not isinstance(column, Texts):
        return column[rows]
    codes = column.codes[rows]
    if len(column.values) <= len(codes):
        return Texts(codes, column.values)
    # A model hashes each value, so a short part must not carry a long list of them.
    used, places = np.unique(np.append(codes, -1), return_inverse=True)
    return Texts(places[:-1].astype(np.int32) - 1, [column.values[i] for i in used[1:].tolist()])


def part_of(X: Rows, rows: Selection) -> Any:
    """Give some rows of a chunk, in the same type."""
    if isinstance(X, ColumnTable):
        return ColumnTable(
            X.names,
            tuple([column_part(column, rows) for column in X.columns]),
            len(range(X.rows)[rows]) if isinstance(rows, slice) else int(rows.sum()),
            {name: seconds[rows] for name, seconds in X.times.items()},
            {name: column_part(texts, rows) for name, texts in X.kept.items()},
        )
    if isinstance(X, Sparse):
        firsts = X.starts[:-1][rows]
        counts = X.starts[1:][rows] - firsts
        starts = np.append(0, np.cumsum(counts))
        cells = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
        return Sparse(starts, X.indices[cells], X.values[cells])
    return Table(X.names, X.values[rows]) if isinstance(X, Table) else X[rows]


def rows_of(X: Rows) -> Iterator[Any]:
    """Yield the rows of a chunk in the form that `predict_one` takes."""
    if isinstance(X, Sparse):
        indices, values = X.indices.tolist(), X.values.tolist()
        spans = pairwise(X.starts.tolist())
        return (dict(zip(indices[a:b], values[a:b], strict=True)) for a, b in spans)
    if not isinstance(X, Table):
        return iter(X)
    rows = zip(*map(_objects, X.columns), strict=True) if X.columns else X.values.tolist()
    return (TableRow(zip(X.names, row, strict=True)) for row in rows)


def _objects(column: Column) -> list[Any]:
    if not isinstance(column, Times):
        return cells_of(column).tolist()
    stamps = list(map(Timestamp, column.seconds.tolist()))
    if column.offsets is not None:
        for stamp, offset in zip(stamps, column.offsets.tolist(), strict=True):
            stamp.offset = offset
    return stamps


class Stream(ABC):
    """Labelled rows in time order. Iterating yields `(x, y)` pairs, from the start each time.

    Attributes
    ----------
    drifts : tuple of int
        The index of the first row of each new concept, where that is known.
    rows : int or None
        The number of rows, where that is known before reading them.
    """

    drifts: tuple[int, ...] = ()
    rows: int | None = None

    @abstractmethod
    def chunks(self, rows: int = CHUNK_ROWS) -> Iterator[Chunk]:
        """Yield the stream from its start as `(X, y)` pairs of at most `rows` rows."""

    def __iter__(self) -> Iterator[tuple[Any, Label]]:
        for X, y in self.chunks():
            yield from zip(rows_of(X), y.tolist(), strict=True)
