"""Anything that `evaluate` takes as a stream, cut into chunks."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from pydynnn._inputs import Batch, as_batch, as_labels
from pydynnn._rows import CHUNK_ROWS, Stream


class Source:
    """A Stream, a pair ``(X, y)``, or an iterable of ``(x, y)`` pairs.

    Attributes
    ----------
    whole : tuple or None
        All rows and labels, where they are in memory already.
    replayable : bool
        Whether it can be read more than once.
    """

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.whole: tuple[Batch, NDArray[Any]] | None = None
        self.replayable = not isinstance(stream, Iterator)
        is_pair = isinstance(stream, tuple | list) and len(stream) == 2
        if is_pair and (isinstance(stream, tuple) or hasattr(stream[0], "shape")):
            self.whole = _checked(*stream)
        elif (
            isinstance(stream, str | bytes)
            or hasattr(stream, "shape")
            or not isinstance(stream, Iterable)
        ):
            raise TypeError(
                "a stream is a pair (X, y), an iterable of (x, y) pairs, or one from "
                f"pydynnn.streams such as read(path), not {type(stream).__name__}"
            )

    @property
    def drifts(self) -> tuple[int, ...]:
        return tuple(map(int, self._stream.drifts)) if isinstance(self._stream, Stream) else ()

    def __iter__(self) -> Iterator[tuple[Batch, NDArray[Any]]]:
        if self.whole is not None:
            batch, y = self.whole
            for start in range(0, len(y), CHUNK_ROWS):
                yield batch.part(start, start + CHUNK_ROWS), y[start : start + CHUNK_ROWS]
        elif isinstance(self._stream, Stream):
            yield from (_checked(X, y) for X, y in self._stream.chunks() if len(y))
        else:
            pairs = iter(self._stream)
            # Rows are copied, since a generator may fill the same dict or array again.
            while chunk := [(copy(x), y) for x, y in map(_pair, islice(pairs, CHUNK_ROWS))]:
                yield _checked(*zip(*chunk, strict=True))


def _pair(item: Any) -> Any:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeError(
            "each item of a stream must be a pair (x, y); give X and y as a tuple (X, y)"
        )
    return item


def _checked(X: Any, y: Any) -> tuple[Batch, NDArray[Any]]:
    batch = as_batch(X)
    return batch, as_labels(y, len(batch.rows))
