"""The arguments of `evaluate` that say when labels come, and the schedules that follow."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.schedule import ByClock, ByRows, Reveals, Schedule
from pydynnn.evaluation.sources import Chunk
from pydynnn.evaluation.tasks import Task
from pydynnn.evaluation.times import as_duration, as_span, spelled_duration


class Timing:
    """A model with a time-out of its own hears each report as it comes, and times rows out itself.
    For any other model, and for the baselines, the schedule does that.

    Attributes
    ----------
    rows : int or None
        The delay in rows, or None where labels come by the clock.
    """

    def __init__(
        self,
        parameters: dict[str, Any],
        delay: Any,
        has_times: bool,
        has_label_times: bool,
        timeout: Any,
        default_label: Any,
    ) -> None:
        self._delay = span = as_span("delay", delay)
        if has_label_times and (span.rows or span.seconds is not None):
            raise ValueError("give either a delay or the labels' times, not both")
        if has_label_times and not has_times:
            raise ValueError("the labels' times need each row's time too")
        if span.seconds is not None and not has_times:
            raise TypeError(
                "a delay is a whole number of rows; one that is a duration needs each row's time"
            )
        self.rows = None if has_label_times or span.seconds is not None else span.rows
        if default_label is not None and timeout is None:
            raise ValueError("a default label needs a timeout")
        if timeout is not None and self.rows is not None:
            raise ValueError("a timeout needs the labels' times, or a delay that is a duration")

        has_own = parameters.get("timeout") is not None
        if has_own and span.rows and not has_times:
            raise ValueError("a model with a timeout needs each row's time")
        if has_own and timeout is None and self.rows is None:
            timeout, default_label = parameters["timeout"], parameters["default_label"]
        self._timeout = None if timeout is None else as_duration("timeout", timeout)
        self._default = default_label
        self._common: Schedule = (
            ByClock(span.seconds, self._timeout) if self.rows is None else ByRows(self.rows)
        )
        self._of_model = ByClock(span.seconds) if has_own and self.rows is None else self._common

    def add(
        self, chunk: Chunk, outcomes: NDArray[Any], task: Task
    ) -> tuple[Reveals, NDArray[np.bool_], Reveals]:
        """Give the model's labels, the rows that will ever get one, and the baselines' labels."""
        if self._default is not None and isinstance(self._common, ByClock) and not chunk.first:
            try:
                self._common.default = task.outcomes(np.array([self._default], dtype=object))[0]
            except TypeError as error:
                raise TypeError(f"the default label does not fit the stream: {error}") from None
        common = self._common.add(chunk, outcomes)
        own = common if self._of_model is self._common else self._of_model.add(chunk, outcomes)
        return own._replace(y=task.labels(own.y)), self._of_model.reported(chunk), common

    def finish(self, task: Task) -> Reveals:
        """Give the model's labels that come after the last row."""
        if isinstance(self._of_model, ByClock) and self._of_model.out_of_order:
            warnings.warn(
                f"{self._of_model.out_of_order:,} rows were out of time order, and so were "
                "predicted after a label from later than their own time",
                stacklevel=4,
            )
        last = self._of_model.finish()
        return last._replace(y=task.labels(last.y))

    def describe(self) -> str:
        if not isinstance(self._common, ByClock):
            unit = "row" if self.rows == 1 else "rows"
            return f"labels {self.rows:,} {unit} late" if self.rows else "labels at once"
        seconds = self._delay.seconds
        parts = [
            "labels at their own times"
            if seconds is None
            else f"labels {spelled_duration(seconds)} late"
        ]
        if self._common.unreported:
            parts.append(f"{self._common.unreported:,} never reported")
        if self._timeout is not None:
            fate = "dropped" if self._default is None else f"taken as {self._default!r}"
            parts.append(f"silent rows {fate} after {spelled_duration(self._timeout)}")
        return ", ".join(parts)
