"""Anything that `evaluate` takes as a stream, as checked chunks in time order."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from copy import copy
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from pydynnn._columns import Column, Texts, typed_values
from pydynnn._inputs import as_labels, as_weights
from pydynnn._rows import CHUNK_ROWS, Stream
from pydynnn._table import Table, as_table
from pydynnn._times import as_seconds
from pydynnn.evaluation.chunk import Chunk, Floats
from pydynnn.evaluation.ordering import DirectionCheck, Sorter
from pydynnn.evaluation.times import check_times
from pydynnn.streams._file import FileStream

_FILE_CHUNK_ROWS = 1 << 15
_ROLES = ("time", "label_time", "weight")


class Source:
    """A Stream, a pair ``(X, y)``, or an iterable of ``(x, y)`` pairs. Each of `time`,
    `label_time` and `weight` is None, a column's name, or an array with a value for each row.

    Attributes
    ----------
    whole : Chunk or None
        All the rows, where they are in memory already. They have been checked.
    replayable : bool
        Whether it can be read more than once.
    is_dated : bool
        Whether the times were given as dates, and not as numbers.
    """

    def __init__(
        self,
        stream: Any,
        time: Any = None,
        label_time: Any = None,
        weight: Any = None,
        keep: Sequence[Hashable] = (),
    ) -> None:
        pair = _as_pair(stream)
        time = pair[0].time_index if pair and time is None else time
        values = zip(_ROLES, (time, label_time, weight), strict=True)
        given = {role: value for role, value in values if value is not None}
        self._names: Any = {r: v for r, v in given.items() if isinstance(v, str | Integral)}
        self._arrays = {r: _converted(r, v) for r, v in given.items() if r not in self._names}
        self._stream, self._keep = stream, keep
        self._unseen = {*keep, *self._names.values()}  # in a list of rows, any row may lack a key
        self._kinds, self.is_dated = set[str](), False
        self.sorter, self._direction = Sorter(), DirectionCheck()
        self.has_times, self.has_label_times, self.has_weights = (role in given for role in _ROLES)
        self.is_typed = isinstance(stream, Stream)  # iterating it would turn "17" into 17
        self.drifts = tuple(map(int, stream.drifts)) if isinstance(stream, Stream) else ()
        self.replayable = getattr(stream, "replays", not isinstance(stream, Iterator))
        self.sparse_width = stream[0].shape[1] if pair and hasattr(stream[0], "nnz") else 0
        self.whole: Chunk | None = None
        if pair:
            self.whole = self._chunk(0, *pair)
            self._check_end(len(self.whole.y))
            self.whole = self.sorter.sorted_whole(self.whole)

    def chunks(self) -> Generator[Chunk]:
        if self.whole is not None:
            yield from self.whole.parts(CHUNK_ROWS)
        elif self.has_times:
            # Another iterable might give other rows the second time.
            repeats = self.replayable and isinstance(self._stream, Stream | Sequence)
            yield from self.sorter.sorted_stream(self._as_given, repeats)
        else:
            yield from self._as_given()

    def _as_given(self) -> Generator[Chunk]:
        rows = 0
        with closing(self._pairs()) as pairs:
            for X, y in pairs:
                if len(y):
                    yield self._chunk(rows, as_table(X), y)
                    rows += len(y)
        self._check_end(rows)

    def _pairs(self) -> Generator[Any]:
        if isinstance(self._stream, FileStream):
            names = {role: str(name) for role, name in self._names.items()}
            yield from self._stream.chunks_with(
                _FILE_CHUNK_ROWS,
                times=[name for role, name in names.items() if role != "weight"],
                weights=[name for role, name in names.items() if role == "weight"],
                ignore=[name for role, name in names.items() if role != "time"],
                keep=list(map(str, self._keep)),
            )
        elif isinstance(self._stream, Stream):
            yield from self._stream.chunks()
        else:
            pairs = iter(self._stream)
            # Rows are copied, since a generator may fill the same dict or array again.
            while chunk := [(copy(x), y) for x, y in map(_pair, islice(pairs, CHUNK_ROWS))]:
                yield tuple(zip(*chunk, strict=True))

    def _chunk(self, first: int, table: Table, y: Any) -> Chunk:
        y = as_labels(y, table.rows)
        found = {r: _converted(r, self._column(table, name, r)) for r, name in self._names.items()}
        for role, (values, kind) in self._arrays.items():
            found[role] = values[first : first + len(y)], kind
            if len(values) < first + len(y):
                self._check_end(first + len(y))
        kept = {name: self._column(table, name, "keep") for name in self._keep}
        times, label_times, weights = (found.get(role, [None])[0] for role in _ROLES)
        hidden = [name for role, name in self._names.items() if role != "time"]
        if times is None:
            self._direction.add(table)
        else:
            self._kinds |= {kind for values, kind in found.values() if not np.isnan(values).all()}
            self.is_dated = found["time"][1] != "number"
            check_times(first, times, label_times, self._kinds)
            if "label_time" in self._arrays and not np.array_equal(times, found["label_time"][0]):
                hidden += _copies(table, found["label_time"][0])
        for name in hidden:
            with suppress(KeyError):  # a file has left it out already
                table = table.without(name)
        weights = np.ones(len(y)) if weights is None else weights
        return Chunk(first, table, y, times, label_times, weights, kept)

    def _column(self, table: Table, name: Hashable, role: str) -> Column:
        key = ("kept", name) if role == "keep" else name
        try:
            column = table.aside[key] if key in table.aside else table.column(name)
        except KeyError:
            if isinstance(table.data, list) or table.is_sparse:
                cause = f"{role} names the column {name!r}, but these rows have no named columns"
                raise TypeError(cause) from None
            names = ", ".join(map(repr, (table.names or range(len(table.columns)))[:30]))
            raise ValueError(f"there is no column {name!r} for {role}; there are {names}") from None
        rows = map(table.row, range(table.rows))
        if name in self._unseen and (type(table.data) is not list or any(name in x for x in rows)):
            self._unseen.remove(name)
        return column

    def _check_end(self, rows: int) -> None:
        for role, (values, _) in self._arrays.items():
            if len(values) != rows:
                unit = "weights" if role == "weight" else "times"
                raise ValueError(f"{role} has {len(values):,} {unit}, but {rows:,} rows were read")
        for name in self._unseen if rows else ():
            raise ValueError(f"no row has the key {name!r}")


def _as_pair(stream: Any) -> tuple[Table, Any] | None:
    """Give the rows and labels of a pair (X, y), None for another stream, or refuse it."""
    is_two = isinstance(stream, tuple | list) and len(stream) == 2
    if is_two and (isinstance(stream, tuple) or hasattr(stream[0], "shape")):
        return as_table(stream[0]), stream[1]
    is_one_thing = isinstance(stream, str | bytes) or hasattr(stream, "shape")
    if is_one_thing or not isinstance(stream, Iterable):
        raise TypeError(
            "a stream is a pair (X, y), an iterable of (x, y) pairs, or one from "
            f"pydynnn.streams such as read(path), not {type(stream).__name__}"
        )
    return None


def _pair(item: Any) -> Any:
    if not isinstance(item, tuple | list) or len(item) != 2:
        raise TypeError("a stream's items must be pairs (x, y); give X and y as a tuple (X, y)")
    return item


def _converted(role: str, column: Any) -> tuple[Floats, str]:
    """Give times as seconds or weights as floats, and say how they were written."""
    if role != "weight":
        return as_seconds(column, role)
    weights = np.array(typed_values(column) if isinstance(column, Texts) else column, np.float64)
    as_weights(weights, weights.size)
    return weights, "number"


def _copies(table: Table, label_times: Floats) -> Iterator[Hashable]:
    """Find the columns that an array of label times was taken from: they give the outcome away."""
    known = np.flatnonzero(~np.isnan(label_times))
    sample = table.row(int(known[0])) if len(known) and not table.is_sparse else ()
    for name, value in sample.items() if isinstance(sample, dict) else enumerate(sample):
        with suppress(TypeError, ValueError, KeyError):  # it holds no times
            if as_seconds([value], "").values[0] == label_times[known[0]]:
                found = as_seconds(table.column(name), "").values
                yield from [name] * np.array_equal(found[known], label_times[known])
