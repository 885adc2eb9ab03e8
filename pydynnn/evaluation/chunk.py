"""Consecutive rows of a backtest, with all that belongs to them."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Categories, Column, Selection, Texts, Times, column_part, typed_values
from pydynnn._inputs import fits_float
from pydynnn._table import Sparse, Table

Floats = NDArray[np.float64]


class Chunk(NamedTuple):
    first: int  # the first row's place in the stream
    table: Table  # the features alone
    y: NDArray[Any]
    times: Floats | None  # seconds
    label_times: Floats | None  # NaN for a label that is never reported
    weights: Floats
    kept: dict[Hashable, Column]  # for the file of predictions

    def take(self, rows: Selection, first: int) -> "Chunk":
        arrays: Any = (None if array is None else array[rows] for array in self[2:6])
        kept = {name: column_part(column, rows) for name, column in self.kept.items()}
        return Chunk._make([first, self.table.part(rows), *arrays, kept])

    def parts(self, rows: int) -> Iterator["Chunk"]:
        if 0 < len(self.y) <= rows:
            return iter([self])
        starts = range(0, len(self.y), rows)
        return (self.take(slice(start, start + rows), self.first + start) for start in starts)


def joined(chunks: list[Chunk]) -> Chunk:
    """Give several chunks as one."""
    head, sizes = chunks[0], [len(chunk.y) for chunk in chunks]
    firsts, tables, *arrays, kept = zip(*chunks, strict=True)
    if len({chunk.y.dtype for chunk in chunks}) > 1:  # NumPy would convert them all to one type
        arrays[0] = tuple(y.astype(object) for y in arrays[0])
    whole: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in arrays]
    columns = {name: _joined_column([each[name] for each in kept], sizes) for name in head.kept}
    return Chunk._make([firsts[0], _joined_table(tables, sizes), *whole, columns])


def _joined_table(tables: tuple[Table, ...], sizes: list[int]) -> Table:
    parts = [table.data for table in tables]
    if all(table.is_sparse for table in tables):
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        cells = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
        return Table(None, Sparse(starts, *cells))
    if all(table.names for table in tables):  # a column may be absent from some
        named = [dict(zip(table.names or (), table.columns, strict=True)) for table in tables]
        names = dict.fromkeys(name for each in named for name in each)
        columns = (_joined_column([each.get(name) for each in named], sizes) for name in names)
        return Table.of_columns(names, columns, sum(sizes))
    if all(map(fits_float, parts)):
        return Table(None, np.concatenate(parts))
    return Table(None, [table.row(row) for table in tables for row in range(table.rows)])


def _joined_column(parts: list[Any], sizes: list[int]) -> Column:
    if all(map(fits_float, parts)):
        return np.concatenate(parts)
    if all(
        isinstance(part, Times) and (part[1] is None) == (parts[0][1] is None) for part in parts
    ):
        return Times(*(np.concatenate(it) for it in zip(*parts, strict=True) if it[0] is not None))
    codes: list[Any] = []
    values: list[Any] = []
    for part, size in zip(parts, sizes, strict=True):
        if part is None:
            part = Texts(np.full(size, -1, np.int32), [])
        elif not isinstance(part, Texts):
            cells = typed_values(part) if isinstance(part, Times) else part.tolist()
            part = Texts(np.arange(size, dtype=np.int32), cells)
        used, places = np.unique(np.append(part.codes, -1), return_inverse=True)
        codes.append(np.where(part.codes < 0, -1, places[:-1] - 1 + len(values)))
        values += [part.values[code] for code in used[1:].tolist()]
    kind = Categories if any(isinstance(part, Categories) for part in parts) else Texts
    return kind(np.concatenate(codes).astype(np.int32), values)
