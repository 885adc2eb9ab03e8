"""The forms in which rows travel between streams, evaluation and models."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

Label = int | str | bool

CHUNK_ROWS = 4096


class Table(NamedTuple):
    """Rows with named columns. `values` is float64, or holds floats, strs and None as objects."""

    names: tuple[Hashable, ...]
    values: NDArray[Any]


class TableRow(dict[Hashable, Any]):
    """One row of a table. Unlike a plain dict's, its order counts, so that a model fed row by row
    lays out its columns as one fed the whole table does."""

    __slots__ = ()


Chunk = tuple[NDArray[Any] | Table, NDArray[Any]]


def rows_of(X: NDArray[Any] | Table) -> Iterator[Any]:
    """Yield the rows of a chunk in the form that `predict_one` takes."""
    if isinstance(X, Table):
        return (TableRow(zip(X.names, values, strict=True)) for values in X.values.tolist())
    return iter(X)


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
