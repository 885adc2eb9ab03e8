"""Anything that `evaluate` takes as a stream, cut into chunks with their times."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from copy import copy
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import column_part
from pydynnn._inputs import as_labels
from pydynnn._rows import CHUNK_ROWS, Stream
from pydynnn._table import Sparse, Table, as_table
from pydynnn.evaluation import columns
from pydynnn.evaluation.times import Seconds, as_seconds

_ENOUGH_TO_JUDGE_ORDER = 100
_YEAR_10_000 = 2.6e11


class Chunk(NamedTuple):
    """Consecutive rows. `first` is the first one's place in the stream, and `offset` its place in
    `container`, which is the user's own and holds only features."""

    first: int
    batch: Table
    y: NDArray[Any]
    times: Seconds | None
    label_times: Seconds | None
    weights: NDArray[np.float64] | None
    kept: dict[Hashable, Any]
    container: Any
    offset: int = 0

    def part(self, start: int, stop: int) -> "Chunk":
        return Chunk(
            self.first + start,
            self.batch.part(slice(start, stop)),
            self.y[start:stop],
            self.times and self.times.part(start, stop),
            self.label_times and self.label_times.part(start, stop),
            None if self.weights is None else self.weights[start:stop],
            {name: column_part(kept, slice(start, stop)) for name, kept in self.kept.items()},
            self.container,
            self.offset + start,
        )

    def parts(self, rows: int) -> Iterator["Chunk"]:
        if 0 < len(self.y) <= rows:
            return iter([self])
        size = len(self.y)
        return (self.part(start, min(start + rows, size)) for start in range(0, size, rows))

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.container, Sparse) or hasattr(self.container, "tocsr")

    def rows(self) -> list[Any]:
        """Give the rows one by one, for a model of another library."""
        own = columns.frame_rows(self.container, self.offset, self.offset + len(self.y))
        return own or [self.batch.row(row) for row in range(len(self.y))]


class Source:
    """A Stream, a pair ``(X, y)``, or an iterable of ``(x, y)`` pairs.

    Attributes
    ----------
    whole : Chunk or None
        All the rows, where they are in memory already. They have been checked.
    replayable : bool
        Whether it can be read more than once.
    """

    def __init__(
        self,
        stream: Any,
        time: Any = None,
        label_time: Any = None,
        weight: Any = None,
        keep: Sequence[Hashable] = (),
    ) -> None:
        self.has_times, self.has_weights, self.out_of_order = time is not None, False, 0
        self._stream, self._keep = stream, keep
        self._time, self._label_time = _Clock("time", time), _Clock("label_time", label_time)
        self._unseen: set[Hashable] = {*keep, self._label_time.column} - {None}
        self.whole: Chunk | None = None
        self.replayable = not isinstance(stream, Iterator)
        is_pair = isinstance(stream, tuple | list) and len(stream) == 2
        if is_pair and (isinstance(stream, tuple) or hasattr(stream[0], "shape")):
            X, y = stream
            self.whole = self._chunk(0, list(X) if isinstance(X, Iterator) else X, y)
            self._check_end(len(self.whole.y))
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

    def chunks(self) -> Generator[Chunk]:
        if self.whole is not None:
            yield from self.whole.parts(CHUNK_ROWS)
            return
        rows = 0
        for X, y in self._stream.chunks() if isinstance(self._stream, Stream) else self._paired():
            if len(y):
                yield self._chunk(rows, X, y)
                rows += len(y)
        self._check_end(rows)

    def _paired(self) -> Iterator[Any]:
        pairs = iter(self._stream)
        # Rows are copied, since a generator may fill the same dict or array again.
        while chunk := [(copy(x), y) for x, y in map(_pair, islice(pairs, CHUNK_ROWS))]:
            yield zip(*chunk, strict=True)

    def _chunk(self, first: int, X: Any, y: Any) -> Chunk:
        times, label_times = self._time.of(X), self._label_time.of(X)
        kept = {name: _kept_column(X, name) for name in self._keep}
        if self._unseen:
            loose = columns.names_of(X) is None
            self._unseen = {n for n in self._unseen if loose and all(n not in x for x in X)}
        if self._label_time.column is not None:
            X = columns.without(X, self._label_time.column)
        batch = as_table(X)
        y = as_labels(y, batch.rows)
        times = times or self._time.between(first, first + len(y))
        if times is not None:
            _check_times(first, times)
        if times is not None and self._label_time.given:
            if label_times is None:
                label_times = self._label_time.between(first, first + len(y))
                assert label_times is not None
                for name in _copies(X, label_times, times):
                    X = columns.without(X, name)
                    batch = as_table(X)
            _check_label_times(first, times, label_times)
        return Chunk(first, batch, y, times, label_times, None, kept, X)

    def _check_end(self, rows: int) -> None:
        for name in self._unseen if rows else ():
            raise ValueError(f"no row has the key {name!r}")
        self._time.check_length(rows)
        self._label_time.check_length(rows)


class _Clock:
    """`time` or `label_time`: None, a column's name, or an array with a time for each row."""

    def __init__(self, name: str, given: Any) -> None:
        self._name, self.given = name, given is not None
        self.column: Any = given if isinstance(given, str | Integral) else None
        self._all = as_seconds(given, name) if self.given and self.column is None else None

    def of(self, X: Any) -> Seconds | None:
        """Give the times if they are a column."""
        if self.column is None:
            return None
        is_feature = self.column in (columns.names_of(X) or ())
        read = getattr(X, "aside", {})
        if ("time", self.column) in read:
            column = columns.column_of(X, self.column, self._name) if is_feature else None
            return as_seconds(
                column if hasattr(column, "offsets") else read["time", self.column], ""
            )
        return as_seconds(columns.column_of(X, self.column, self._name), self._name)

    def between(self, start: int, stop: int) -> Seconds | None:
        """Give the times if they are an array."""
        if self._all is not None and stop > len(self._all.values):
            self.check_length(stop)
        return self._all and self._all.part(start, stop)

    def check_length(self, rows: int) -> None:
        if self._all is not None and rows != len(self._all.values):
            raise ValueError(
                f"{self._name} has {len(self._all.values):,} times, but {rows:,} rows were read"
            )


def _kept_column(X: Any, name: Hashable) -> Any:
    if isinstance(X, Table) and ("kept", name) in X.aside:
        return X.aside["kept", name]
    return np.fromiter(columns.cells(columns.column_of(X, name, "keep")), dtype=object)


def _copies(X: Any, label_times: Seconds, times: Seconds) -> Iterator[Hashable]:
    """Find the columns that an array of label times was taken from: they give the outcome away."""
    wanted = label_times.values
    known = np.flatnonzero(~np.isnan(wanted))
    if not len(known) or np.array_equal(wanted, times.values):
        return
    names, sample = columns.names_of(X), None
    if names is None:
        sample = X[known[0]] if isinstance(X, Sequence) and not isinstance(X, Sparse) else None
    for name in names or (sample if isinstance(sample, dict) else ()):
        try:
            if sample and as_seconds([sample[name]], "").values[0] != wanted[known[0]]:
                continue
            found = as_seconds(columns.column_of(X, name, "label_time"), "").values
        except (TypeError, ValueError):  # it holds no times
            continue
        if np.array_equal(found[known], wanted[known]):
            yield name


def _check_times(first: int, times: Seconds) -> None:
    seconds = times.values
    for row in np.flatnonzero(~np.isfinite(seconds))[:1]:
        raise ValueError(f"row {first + row + 1:,} has no time, and a backtest needs every row's")
    for row in np.flatnonzero(np.abs(seconds) > _YEAR_10_000)[:1]:
        raise ValueError(
            f"the time of row {first + row + 1:,} is {seconds[row]:.15g}, which lies beyond the "
            "year 10,000: a number counts seconds, not milliseconds or nanoseconds"
        )
    for start in range(0, len(seconds) - _ENOUGH_TO_JUDGE_ORDER + 1, CHUNK_ROWS):
        block = seconds[start : start + CHUNK_ROWS]
        lag = np.maximum.accumulate(block) - block
        # Shuffled or reversed rows lag by half of their span, and jittered ones by very little.
        if lag.any() and np.median(lag) > np.ptp(block) / 5:
            row = start + int(lag.argmax())
            raise ValueError(
                f"the rows are not in time order: row {first + row + 1:,} is at "
                f"{times.shown(row)}, after one at "
                f"{times.shown(start + int(block[: row - start].argmax()))}; sort them by time"
            )


def _check_label_times(first: int, times: Seconds, label_times: Seconds) -> None:
    if {times.kind, label_times.kind} == {"naive", "zoned"} and np.any(
        label_times.values > -np.inf
    ):
        raise ValueError("one of time and label_time has a time zone, and the other has none")
    seconds = label_times.values
    for row in np.flatnonzero(np.isfinite(seconds) & (seconds > _YEAR_10_000))[:1]:
        raise ValueError(
            f"the label of row {first + row + 1:,} comes at {seconds[row]:.15g}, which lies beyond "
            "the year 10,000: a number counts seconds, not milliseconds or nanoseconds"
        )
    for row in np.flatnonzero(seconds < times.values)[:1]:
        raise ValueError(
            f"the label of row {first + row + 1:,} comes at {label_times.shown(row)}, "
            f"before the row itself at {times.shown(row)}"
        )


def _pair(item: Any) -> Any:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeError(
            "each item of a stream must be a pair (x, y); give X and y as a tuple (X, y)"
        )
    return item
