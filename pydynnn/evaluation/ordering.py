"""Keeping a backtest in time order, so that no row is predicted with labels from its future."""

import datetime
import pickle
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import ExitStack, closing, suppress
from tempfile import TemporaryFile

import numpy as np

from pydynnn._binding.values import Timestamp, typed
from pydynnn._rows import CHUNK_ROWS
from pydynnn._table import Table
from pydynnn._times import as_seconds
from pydynnn.evaluation.chunk import Chunk, Floats, joined

_ENOUGH_STEPS = 8  # from one time to another, to tell which way a column runs


class Sorter:
    """Sorts rows by time. Rows with equal times keep their order.

    Attributes
    ----------
    out_of_order : int
        The rows that came after one with a later time.
    """

    def __init__(self) -> None:
        self.out_of_order, self._latest = 0, -np.inf

    def sorted_whole(self, chunk: Chunk) -> Chunk:
        if chunk.times is None or not len(chunk.y):
            return chunk
        self._count(chunk.times)
        return chunk.take(chunk.times.argsort(kind="stable"), 0) if self.out_of_order else chunk

    def sorted_stream(self, read: Callable[[], Generator[Chunk]], repeats: bool) -> Iterator[Chunk]:
        """A first pass notes each chunk's earliest time. The second holds a row back only while an
        earlier one is still to come, so memory grows with the disorder and not with the stream.

        Unless the stream `repeats`, the first pass copies it to a temporary file.
        """
        self.out_of_order, self._latest = 0, -np.inf
        with ExitStack() as stack:
            spool = None if repeats else stack.enter_context(TemporaryFile())
            earliest, sizes = [], []
            for chunk in stack.enter_context(closing(read())):
                self._count(times := _times(chunk))
                earliest.append(times.min())
                sizes.append(len(times))
                if spool:
                    pickle.dump(chunk, spool)
            if spool:
                spool.seek(0)
            again = (pickle.load(spool) for _ in sizes) if spool else read()
            chunks = _as_before(stack.enter_context(closing(again)), sizes, earliest)
            # For each chunk, the earliest time of all the chunks after it.
            bounds = np.minimum.accumulate([np.inf, *earliest[:0:-1]])[::-1]
            yield from _reordered(chunks, bounds) if self.out_of_order else chunks

    def _count(self, times: Floats) -> None:
        latest = np.maximum(np.maximum.accumulate(times), self._latest)
        self.out_of_order += int(np.count_nonzero(times < latest))
        self._latest = latest[-1]


def _times(chunk: Chunk) -> Floats:
    assert chunk.times is not None
    return chunk.times


def _as_before(chunks: Iterator[Chunk], sizes: list[int], earliest: list[float]) -> Iterator[Chunk]:
    """Yield the rows of the first pass, without any that a growing file has gained since."""
    for size, time in zip(sizes, earliest, strict=True):
        chunk = next(chunks, None)
        if chunk is None or len(chunk.y) < size or _times(chunk)[:size].min() != time:
            raise ValueError("the stream gave other rows when it was read a second time")
        yield next(chunk.parts(size))
    next(chunks, None)  # so that a file sees its end, and can describe itself


def _reordered(chunks: Iterator[Chunk], bounds: Floats) -> Iterator[Chunk]:
    held: list[Chunk] = []
    done = 0
    for chunk, bound in zip(chunks, bounds, strict=True):
        held.append(chunk)
        ready = sum(int(np.count_nonzero(_times(each) <= bound)) for each in held)
        if 2 * ready >= sum(len(each.y) for each in held):  # so that few rows are sorted twice
            whole = joined(held)
            held.clear()
            order = _times(whole).argsort(kind="stable")
            for start in range(0, ready, CHUNK_ROWS):
                # Joining a part by itself drops the texts that it does not use.
                yield joined([whole.take(order[:ready][start : start + CHUNK_ROWS], done + start)])
            done += ready
            held += [whole.take(order[ready:], done)] * (ready < len(order))


class DirectionCheck:
    """Without `time`, refuses rows whose only ordered column of dates runs backwards."""

    def __init__(self) -> None:
        self._steps: dict[Hashable, tuple[float, int, int]] | None = None  # last time, ups, downs

    def add(self, table: Table) -> None:
        if self._steps is None and table.rows:
            first = {} if table.is_sparse else table.row(0)
            cells = first.items() if isinstance(first, dict) else ()
            dates = Timestamp | datetime.date | np.datetime64
            self._steps = {name: (np.nan, 0, 0) for name, v in cells if isinstance(typed(v), dates)}
        steps = self._steps or {}
        for name, (last, ups, downs) in steps.items():
            if ups + downs < _ENOUGH_STEPS:
                with suppress(KeyError, TypeError, ValueError):  # it does not hold times after all
                    times = np.append(last, as_seconds(table.column(name), "").values)
                    change = np.diff(times[~np.isnan(times)])
                    steps[name] = times[-1], ups + (change > 0).sum(), downs + (change < 0).sum()
        known = {name: it[1:] for name, it in steps.items() if sum(it[1:]) >= _ENOUGH_STEPS}
        backwards = [name for name, (ups, downs) in known.items() if downs > 9 * ups]
        if backwards and not any(ups > 9 * downs for ups, downs in known.values()):
            raise ValueError(
                f"the rows are in backward order by {backwards[0]!r}, newest first: name that "
                "column as the time to have them sorted, or leave it out to keep their order"
            )
