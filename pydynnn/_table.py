"""The one form in which many rows travel between streams, evaluation and models."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn import _columns
from pydynnn._columns import Column, Selection, as_column, column_part, typed_values
from pydynnn._extras import needed_for
from pydynnn._inputs import (
    SparseRow,
    TableRow,
    TimedRow,
    as_row,
    checked_names,
    fits_float,
    plain_array,
    time_index,
)

Names = tuple[Hashable, ...] | None


class Sparse(NamedTuple):
    """Compressed sparse rows. Row i holds ``values[starts[i]:starts[i + 1]]``, in the features
    that the same slice of `indices` numbers."""

    starts: NDArray[np.int64]
    indices: NDArray[np.int64]
    values: NDArray[np.float64]

    def part(self, rows: Selection) -> "Sparse":
        firsts = self.starts[:-1][rows]
        counts = self.starts[1:][rows] - firsts
        starts = np.append(0, np.cumsum(counts))
        cells = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
        return Sparse(starts, self.indices[cells], self.values[cells])


class Table:
    """Rows with named columns. It unpacks as the pair `(names, values)`.

    Attributes
    ----------
    names : tuple or None
        None where the columns count by position, or where each row has its own names.
    values : 2-D array
        Of float64, or of objects: numbers, strs, None, lists and dicts. Times are seconds.
    columns : tuple
        The same cells by column, each in its own type.
    rows : int
    """

    names: Names = None
    # A 2-D array, a tuple of columns, a sparse matrix, or a list of single rows.
    data: Any
    time_index: Hashable | None = None  # the name of the last column, if it was a frame's index

    def __init__(self, names: Iterable[Hashable] | None, values: Any) -> None:
        self.names, self.data = None if names is None else tuple(names), values
        self.rows = len(values.starts) - 1 if isinstance(values, Sparse) else len(values)
        self.aside: dict[Hashable, Column] = {}  # columns that follow the rows but are no features

    @classmethod
    def of_columns(
        cls,
        names: Iterable[Hashable] | None,
        columns: Iterable[Column],
        rows: int,
        aside: Mapping[Any, Column] | None = None,
    ) -> "Table":
        table = cls(names, tuple(columns))
        table.rows, table.aside = rows, dict(aside or {})
        return table

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.data, Sparse)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """A sparse matrix and a list of rows have none."""
        if isinstance(self.data, np.ndarray):
            return tuple(map(as_column, self.data.T))
        return self.data if type(self.data) is tuple else ()

    @cached_property
    def values(self) -> Any:
        if type(self.data) is not tuple:
            return self.data
        cells = [_typed_array(column) for column in self.columns]
        values = np.empty((self.rows, len(cells)), float if all(map(fits_float, cells)) else object)
        for index, column in enumerate(cells):
            values[:, index] = column
        return values

    def __iter__(self) -> Iterator[Any]:
        return iter((self.names, self.values))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __repr__(self) -> str:
        return f"Table(names={self.names!r}, values={self.values!r})"

    def _like(self, names: Names, data: Any, rows: int, aside: dict[Hashable, Column]) -> "Table":
        table = Table(names, data)
        table.rows, table.aside = rows, aside
        table.time_index = self.time_index if self.time_index in (names or ()) else None
        return table

    def part(self, rows: Selection) -> "Table":
        """Give the rows that a slice, a mask or an array of row numbers picks."""
        picked = range(self.rows)[rows] if isinstance(rows, slice) else np.arange(self.rows)[rows]
        if type(self.data) is tuple:
            data: Any = tuple([column_part(column, rows) for column in self.data])
        elif type(self.data) is list and not isinstance(rows, slice):
            data = [self.data[row] for row in picked]
        else:
            data = self.data.part(rows) if self.is_sparse else self.data[rows]
        aside = {name: column_part(column, rows) for name, column in self.aside.items()}
        return self._like(self.names, data, len(picked), aside)

    def _place(self, name: Hashable) -> int:
        names: Sequence[Hashable] = self.names or range(len(self.columns))
        if name not in names:
            raise KeyError(name)
        return names.index(name)

    def _named_rows(self, name: Hashable) -> Iterator[dict[Hashable, Any]]:
        for row in map(as_row, self.data):
            if not isinstance(row, dict):
                raise KeyError(name)
            yield row

    def column(self, name: Hashable) -> Column:
        """Give one column, or raise KeyError. In a list of rows, one that lacks it gives None."""
        if type(self.data) is list:
            return as_column(row.get(name) for row in self._named_rows(name))
        return self.columns[self._place(name)]

    def without(self, name: Hashable) -> "Table":
        """Give the table less one column, or raise KeyError."""
        if type(self.data) is list:
            rows = [type(row)(row) for row in self._named_rows(name)]
            for row in rows:
                row.pop(name, None)
            return self._like(None, rows, self.rows, self.aside)
        at = self._place(name)
        names = self.names and self.names[:at] + self.names[at + 1 :]
        return self._like(names, self.columns[:at] + self.columns[at + 1 :], self.rows, self.aside)

    def readable(self) -> Any:
        """Give the data as the binding reads it. Plain numbers are fastest as one 2-D array."""
        if isinstance(self.data, list | Sparse) or fits_float(self.data):
            return self.data
        if self.columns and all(map(fits_float, self.columns)):
            return np.array(self.columns, np.float64).T
        return self.columns

    def _named(self, cells: Iterable[Any]) -> Any:
        if not self.names:
            return list(cells)
        row = TableRow if self.time_index is None else TimedRow
        return row(zip(self.names, cells, strict=True))

    def row(self, index: int) -> Any:
        """Give one row in the form that `as_row` gives, with its values as they are."""
        if self.is_sparse:
            cells = slice(*self.data.starts[index : index + 2])
            indices, values = self.data.indices[cells].tolist(), self.data.values[cells].tolist()
            return SparseRow(zip(indices, values, strict=True))
        if isinstance(self.data, list) or (fits_float(self.data) and not self.names):
            return as_row(self.data[index])
        if isinstance(self.data, np.ndarray) and self.data.dtype.kind in "biuf":
            return self._named(self.data[index].tolist())
        return self._named([_columns.cell_of(column, index) for column in self.columns])

    def typed_rows(self) -> Iterator[Any]:
        """Yield the rows for any model's `predict_one`, with their strs typed."""
        if self.is_sparse:
            indices, values = self.data.indices.tolist(), self.data.values.tolist()
            spans = pairwise(self.data.starts.tolist())
            return (dict(zip(indices[a:b], values[a:b], strict=True)) for a, b in spans)
        if isinstance(self.data, list) or (isinstance(self.data, np.ndarray) and not self.names):
            return iter(self.data)
        if not self.columns:
            return (TableRow() for _ in range(self.rows))
        return map(self._named, zip(*map(typed_values, self.columns), strict=True))


def _typed_array(column: Column) -> NDArray[Any]:
    if isinstance(column, _columns.Times) or fits_float(column):
        return _columns.cells_of(column)
    values = typed_values(column)
    is_exact = (v is None or (isinstance(v, int | float) and float(v) == v) for v in values)
    return np.array(values, np.float64) if all(is_exact) else np.fromiter(values, object)


def as_table(X: Any) -> Table:
    """Accept a 2-D array, a sparse matrix, a Table, a frame, or an iterable of rows."""
    if isinstance(X, Table):
        names = None if X.names is None else checked_names(X.names)
        is_checked = type(X.data) is tuple or X.names is None
        return X._like(names, X.data if is_checked else _matrix(X.data), X.rows, X.aside)
    if isinstance(X, Sparse):
        return Table(None, X)
    if hasattr(X, "columns"):
        return _from_frame(X)
    if hasattr(X, "tocsr"):
        return Table(None, _sparse(X))
    if not hasattr(X, "__array__"):
        if not isinstance(X, Iterable) or isinstance(X, str | bytes | Mapping):
            raise TypeError(
                f"X must be a 2-D array, a frame or a sequence of rows, not {type(X).__name__}"
            )
        return Table(None, list(X))
    values = plain_array(X)
    if values.ndim == 1 and (fields := values.dtype.names):
        return Table.of_columns(fields, [_field(values[name]) for name in fields], len(values))
    is_of_rows = values.ndim == 1 and values.dtype == object
    return Table(None, list(values) if is_of_rows else _matrix(values))


def _field(values: NDArray[Any]) -> Column:
    """Give a field of a structured array, in which each row may hold a vector."""
    return as_column(values if values.ndim == 1 else iter(values))


def _matrix(source: Any) -> NDArray[Any]:
    values = plain_array(source)
    if values.ndim != 2:
        raise ValueError(f"X must be 2-D, one row per sample, not of shape {values.shape}")
    return values


def _from_frame(X: Any) -> Table:
    with needed_for("a frame"):
        import narwhals as nw

    names = checked_names(getattr(X, "column_names", X.columns))
    if type(X).__name__ == "RecordBatch":  # which Narwhals does not take
        return Table.of_columns(names, map(as_column, X.columns), len(X))
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return Table(names, _matrix(X))
    index = nw.maybe_get_index(frame)
    timed = None if index is None else time_index(index, frame.columns)
    if timed is None and index is not None and set(X.dtypes) <= {np.dtype(c) for c in "fd"}:
        return Table(names, X.to_numpy())  # pandas holds these as one array already
    columns = list(map(_columns.from_narwhals, frame.iter_columns()))
    if timed is None:
        return Table.of_columns(names, columns, len(frame))
    table = Table.of_columns([*frame.columns, timed[0]], [*columns, as_column(timed[1])], len(X))
    table.time_index = timed[0]
    return table


def _sparse(matrix: Any) -> Sparse:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"a sparse X must be 2-D and real, not {matrix.dtype} of shape {matrix.shape}"
        )
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    starts, indices = np.asarray(rows.indptr, np.int64), np.asarray(rows.indices, np.int64)
    return Sparse(starts, indices, np.asarray(rows.data, np.float64))
