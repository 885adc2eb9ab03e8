"""When each label becomes known. The model and the baselines get labels only from here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Chunk, Floats
from pydynnn.evaluation.outcomes import Outcomes
from pydynnn.evaluation.source import Source
from pydynnn.evaluation.times import as_duration, as_span, spelled_duration


class Reveals(NamedTuple):
    """Labels in the order in which they come. Label i is that of row `keys[i]` of the stream, and
    comes just before row `before[i]` of the chunk, or after the last if that is its length."""

    before: NDArray[np.int64]
    keys: NDArray[np.int64]
    y: NDArray[Any]
    weights: Floats
    times: Floats  # NaN where the rows have none

    def take(self, which: Any) -> "Reveals":
        return Reveals._make(array[which] for array in self)

    def listed(self) -> Iterator[tuple[int, Any, float]]:
        return zip(self.keys.tolist(), self.y.tolist(), self.weights.tolist(), strict=True)

    def known(self, rows: int) -> NDArray[np.int64]:
        """Count, for each row of the chunk, the labels that came before it."""
        return np.cumsum(np.bincount(self.before, minlength=rows + 1)[:rows])


class Plan(NamedTuple):
    """The labels that come during one chunk."""

    of_model: Reveals  # with the labels as the stream gives them
    of_baselines: Reveals  # with class numbers or targets
    labelled: NDArray[np.bool_]  # the chunk's rows whose label the model will ever get


class Schedule:
    """Follows the arguments of `evaluate` that say when labels come.

    A model with its own time-out is fed as in a service: it gets each report as it comes, and
    times the silent rows out itself. For other models and the baselines, the schedule holds every
    row until its time-out, since early reports alone would show them only one class.

    Attributes
    ----------
    rows : int or None
        The delay in rows, or None where labels come by the clock.
    default_label
        What a silent row is taken for, or None.
    """

    def __init__(
        self,
        source: Source,
        outcomes: Outcomes,
        parameters: dict[str, Any],
        delay: Any,
        timeout: Any,
        default_label: Any,
    ) -> None:
        span, has_times = as_span("delay", delay), source.has_times
        has_label_times = source.has_label_times
        if has_label_times and (span.rows or span.seconds is not None):
            raise ValueError("give either a delay or the labels' times, not both")
        if has_label_times and not has_times:
            raise ValueError("the labels' times need each row's time too")
        if span.seconds is not None and not has_times:
            raise TypeError("a delay is a whole number of rows; a duration needs each row's time")
        self.rows = None if has_label_times or span.seconds is not None else span.rows
        if default_label is not None and timeout is None:
            raise ValueError("a default label needs a timeout")
        if timeout is not None and self.rows is not None:
            raise ValueError("a timeout needs the labels' times, or a delay that is a duration")
        has_own = parameters.get("timeout") is not None
        if has_own and span.rows and not has_times:
            raise ValueError("a model with a timeout needs each row's time")
        has_own &= self.rows is None
        if has_own and timeout is None:
            timeout, default_label = parameters["timeout"], parameters["default_label"]

        self._outcomes, self._seconds = outcomes, span.seconds
        self._timeout = None if timeout is None else as_duration("timeout", timeout)
        self.default_label = default_label
        self._own_default = parameters["default_label"] if has_own else None
        self._common, self._own = _Pending(), _Pending() if has_own else None
        self._unreported, self._heard, self._now = 0, 0, np.nan

    def add(self, chunk: Chunk, truth: NDArray[Any]) -> Plan:
        """Take a chunk with its labels as numbers, and give all labels that come during it."""
        keys, heard = chunk.first + np.arange(len(truth)), np.ones(len(truth), bool)
        now = np.full(len(truth), np.nan) if chunk.times is None else chunk.times
        labels = Reveals(keys + 1 + (self.rows or 0), keys, truth, chunk.weights, now)
        self._now = now[-1]
        if self.rows is not None:
            due = self._common.pop(labels, "before", chunk.first + len(truth))
            before = due.before - chunk.first
            due = due._replace(before=before, times=now[before - 1])
            return Plan(self._decoded(due), due, heard)

        times = now + (self._seconds or 0) if chunk.label_times is None else chunk.label_times
        reports, reported = labels._replace(times=times), np.isfinite(times)
        self._unreported += len(truth) - int(reported.sum())
        in_time = reported if self._timeout is None else times <= now + self._timeout
        if self.default_label is None or self._timeout is None:
            labels, heard = reports.take(in_time), in_time
        else:
            outcomes = np.where(in_time, truth, self._encoded(self.default_label))
            labels = labels._replace(y=outcomes, times=now + self._timeout)
        own = common = self._common.by_clock(chunk.first, now, labels)
        if self._own is not None:
            if self._own_default is not None:
                # Rows that time out have weight 1, so other weights would tilt the classes.
                reports = reports._replace(weights=np.ones(len(truth)))
                # With one delay for all rows, only the default label says which are silent.
                if chunk.label_times is None:
                    reported = truth != self._encoded(self._own_default)
            own, heard = self._own.by_clock(chunk.first, now, reports.take(reported)), reported
        self._heard += len(own.y)
        return Plan(self._decoded(own), common, heard)

    def finish(self) -> Reveals:
        """Give the model's labels that come after the last row."""
        held = _joined((self._own or self._common).runs)
        held = held._replace(before=0 * held.before, times=np.fmax(held.times, self._now))
        return self._decoded(held.take(np.lexsort((held.keys, held.times))))

    def _encoded(self, label: Any) -> Any:
        try:
            return self._outcomes.encode(np.array([label], dtype=object))[0]
        except TypeError as error:
            raise TypeError(f"the default label does not fit the stream: {error}") from None

    def _decoded(self, reveals: Reveals) -> Reveals:
        return reveals._replace(y=self._outcomes.decode(reveals.y))

    def describe(self) -> str:
        if self.rows is not None:
            unit = "row" if self.rows == 1 else "rows"
            return f"labels {self.rows:,} {unit} late" if self.rows else "labels at once"
        text = "labels at their own times"
        if self._seconds is not None:
            text = f"labels {spelled_duration(self._seconds)} late"
        if not self._heard:  # as when the times are not in seconds
            text += ", none of them before the last row"
        if self._unreported:
            text += f", {self._unreported:,} never reported"
        if self._timeout is not None:
            fate = "dropped" if self.default_label is None else f"taken as {self.default_label!r}"
            text += f", silent rows {fate} after {spelled_duration(self._timeout)}"
        return text


class _Pending:
    """Labels that are not yet due. Here `before` counts from the stream's first row, and is the
    earliest row that the label may come before.

    Each chunk's labels are a sorted run, so a later chunk copies only those that fall due in it.
    """

    def __init__(self) -> None:
        self.runs: list[Reveals] = []

    def by_clock(self, first: int, now: Floats, labels: Reveals) -> Reveals:
        """Add labels that each come before the first later row whose time has reached theirs, and
        give those that come during the chunk with the times `now`."""
        due = self.pop(labels.take(labels.times.argsort(kind="stable")), "times", now[-1])
        before = np.maximum(now.searchsorted(due.times), due.before - first)
        return due._replace(before=before).take(np.lexsort((due.keys, due.times, before)))

    def pop(self, labels: Reveals, field: str, limit: float) -> Reveals:
        """Add a run, and remove and give the labels whose `field` is at most `limit`."""
        due, runs, self.runs = [], [*self.runs, labels], []
        for run in runs:
            if count := getattr(run, field).searchsorted(limit, "right"):
                due.append(run.take(slice(count)))
                run = run.take(slice(count, None))
            if len(run.y):
                self.runs.append(run)
        return _joined(due)


def _joined(runs: list[Reveals]) -> Reveals:
    none = [np.zeros(0, kind) for kind in (np.int64, np.int64, np.uint32, float, float)]
    return Reveals._make(map(np.concatenate, zip(none, *runs, strict=True)))
