"""When each label becomes known. The model and the baselines learn of labels only from here."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.sources import Chunk


class Reveals(NamedTuple):
    """Labels in the order in which they come. Label i is that of row `keys[i]` of the stream, and
    comes just before row `before[i]` of the chunk, or after the last if that is its length."""

    before: NDArray[np.int64]
    keys: NDArray[np.int64]
    y: NDArray[Any]
    times: NDArray[np.float64] | None

    def between(self, start: int, stop: int) -> "Reveals":
        """Give those of a part of the chunk. One at a cut belongs to the earlier part."""
        low, high = np.searchsorted(self.before, [start if start else -1, stop], "right")
        times = None if self.times is None else self.times[low:high]
        return Reveals(self.before[low:high] - start, self.keys[low:high], self.y[low:high], times)

    def known(self, rows: int) -> NDArray[np.int64]:
        """Count, for each row of the chunk, the labels that came before it."""
        return np.cumsum(np.bincount(self.before, minlength=rows + 1)[:rows])


class Schedule(ABC):
    """Holds back outcomes, which are class numbers or targets, until they are due."""

    @abstractmethod
    def add(self, chunk: Chunk, outcomes: NDArray[Any]) -> Reveals:
        """Take the next chunk's outcomes, and give all that come during it."""

    @abstractmethod
    def finish(self) -> Reveals:
        """Give the outcomes that are still to come after the last row."""

    def reported(self, chunk: Chunk) -> NDArray[np.bool_]:
        """Say which rows will ever get a label."""
        return np.ones(len(chunk.y), bool)


class ByRows(Schedule):
    """A label comes once `delay` more rows have been predicted."""

    def __init__(self, delay: int) -> None:
        self._delay, self._next_key = delay, 0
        self._held: NDArray[Any] = np.zeros(0, np.uint32)
        self._now: float | None = None

    def add(self, chunk: Chunk, outcomes: NDArray[Any]) -> Reveals:
        held = np.concatenate([self._held, outcomes])
        due, self._held = np.split(held, [max(len(held) - self._delay, 0)])
        keys = self._next_key + np.arange(len(due))
        self._next_key += len(due)
        before = keys + (self._delay + 1 - chunk.first)
        if chunk.times is None:
            return Reveals(before, keys, due, None)
        self._now = chunk.times.values[-1]
        return Reveals(before, keys, due, chunk.times.values[before - 1])

    def finish(self) -> Reveals:
        count = len(self._held)
        times = None if self._now is None else np.full(count, self._now)
        return Reveals(
            np.zeros(count, np.int64), self._next_key + np.arange(count), self._held, times
        )


class ByClock(Schedule):
    """A label comes just before the first later row whose time has reached the label's.

    With a `timeout`, a label that takes longer is never heard. With a `default` too, every row is
    held for the whole time-out and then gets its label or the default: passing on early reports
    at once would show a learner only one class in recent rows.

    Attributes
    ----------
    unreported : int
        Rows whose label has no time.
    out_of_order : int
        Rows that were predicted after a label from later than their own time.
    """

    def __init__(self, delay: float | None, timeout: float | None = None) -> None:
        self._delay, self._timeout = delay, timeout
        self.default: Any = None
        self.unreported = self.out_of_order = 0
        self._latest = -np.inf  # the time of the latest label given
        self._keys = np.zeros(0, np.int64)
        self._outcomes: NDArray[Any] = np.zeros(0, np.uint32)
        self._times = np.zeros(0)

    def reported(self, chunk: Chunk) -> NDArray[np.bool_]:
        return self._heard(chunk)[1] | (self.default is not None)

    def _heard(self, chunk: Chunk) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        assert chunk.times is not None
        now = chunk.times.values
        times = chunk.label_times.values if chunk.label_times else now + (self._delay or 0)
        return times, np.isfinite(times) if self._timeout is None else times <= now + self._timeout

    def add(self, chunk: Chunk, outcomes: NDArray[Any]) -> Reveals:
        assert chunk.times is not None
        now, keys = chunk.times.values, chunk.first + np.arange(len(outcomes))
        times, heard = self._heard(chunk)
        self.unreported += int(np.sum(~np.isfinite(times)))
        if self.default is not None and self._timeout is not None:
            times, outcomes = now + self._timeout, np.where(heard, outcomes, self.default)
        else:
            keys, times, outcomes = keys[heard], times[heard], outcomes[heard]
        self._keys = np.concatenate([self._keys, keys])
        self._outcomes = np.concatenate([self._outcomes, outcomes])
        self._times = np.concatenate([self._times, times])

        near = np.flatnonzero(self._times <= now.max())
        before = _first_reaching(now, self._times[near], self._keys[near] + 1 - chunk.first)
        reveals = self._release(near[before < len(now)], before[before < len(now)])
        assert reveals.times is not None
        latest = np.maximum.accumulate(np.append(self._latest, reveals.times))
        self.out_of_order += int(np.sum(latest[reveals.known(len(now))] > now))
        self._latest = latest[-1]
        return reveals

    def finish(self) -> Reveals:
        return self._release(np.arange(len(self._keys)), np.zeros(len(self._keys), np.int64))

    def _release(self, due: NDArray[np.int64], before: NDArray[np.int64]) -> Reveals:
        order = np.lexsort((self._times[due], before))  # stable, so equal times go by row
        held: list[NDArray[Any]] = [self._keys, self._outcomes, self._times]
        stays = np.ones(len(self._keys), bool)
        stays[due] = False
        self._keys, self._outcomes, self._times = (array[stays] for array in held)
        keys, outcomes, times = (array[due[order]] for array in held)
        return Reveals(before[order], keys, outcomes, times)


def _first_reaching(
    now: NDArray[np.float64], times: NDArray[np.float64], earliest: NDArray[np.int64]
) -> NDArray[np.int64]:
    """For each time, find the first row from `earliest` on that is no earlier, or `len(now)`."""
    rows = np.maximum(np.searchsorted(np.maximum.accumulate(now), times), earliest)
    now = np.append(now, np.inf)
    early = np.flatnonzero(now[rows] < times)  # only where rows are out of order
    while len(early):
        rows[early] += 1
        early = early[now[rows[early]] < times[early]]
    return rows
