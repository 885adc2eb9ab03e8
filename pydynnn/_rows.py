"""The base class of streams."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from pydynnn._table import as_table

Label = int | str | bool
Chunk = tuple[Any, NDArray[Any]]  # the rows are a 2-D array, a Table or a Sparse

CHUNK_ROWS = 4096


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
            yield from zip(as_table(X).typed_rows(), y.tolist(), strict=True)
