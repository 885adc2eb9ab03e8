"""The forms in which rows travel between streams, evaluation and models."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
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
