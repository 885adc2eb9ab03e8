"""Running a chunk through a model: each row is predicted, and labels come when they are due."""

import warnings
from abc import ABC, abstractmethod
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._inputs import Batch
from pydynnn.evaluation.monitor import Monitor
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.sources import Chunk, Source
from pydynnn.evaluation.tasks import Answers


class Driver(ABC):
    """Feeds one kind of model. It takes labels from `reveals` alone.

    Attributes
    ----------
    seconds : float
        The time spent in the model.
    """

    seconds = 0.0

    @abstractmethod
    def run(self, chunk: Chunk, reveals: Reveals, reported: NDArray[np.bool_]) -> Answers:
        """Predict each row, with the labels between them. Only `reported` rows ever get one."""

    @abstractmethod
    def finish(self, reveals: Reveals) -> None:
        """Give the model the labels that come after the last row."""

    def summary(self, warmup: int) -> dict[str, Any]:
        """Give any further fields of the result."""
        return {}


class Native(Driver):
    """The loop runs in C. Late labels go through the model's own waiting rows.

    `delay` is in rows, or None where labels come by the clock. A regressor has a `coverage`.
    """

    def __init__(
        self, model: Any, source: Source, delay: int | None, coverage: float | None
    ) -> None:
        parameters = model.parameters
        if delay is not None and delay >= parameters["max_waiting"]:
            raise ValueError(f"a delay of {delay:,} rows needs a model with a max_waiting above it")
        if delay and parameters["expire_after"] is not None and delay > parameters["expire_after"]:
            raise ValueError(f"a delay of {delay:,} rows is longer than the model's expire_after")
        if source.whole is not None:
            _core.plan_batch(model, source.whole.batch, source.whole.y)
        self._model, self._delay, self._coverage = model, delay, coverage
        self._timeout, self._before = parameters["timeout"], model.counters
        self._latest, self._delays_differ = -np.inf, False
        self._monitor = Monitor(model)

    def run(self, chunk: Chunk, reveals: Reveals, reported: NDArray[np.bool_]) -> Answers:
        runs, start = [], 0
        while start < len(chunk.y):
            stop = min(len(chunk.y), self._monitor.next_row - chunk.first)
            times = None if chunk.times is None else chunk.times.values[start:stop]
            part, due = chunk.batch.part(start, stop), reveals.between(start, stop)
            began = perf_counter()
            runs.append(self._run(part, chunk.first + start, times, due))
            self.seconds += perf_counter() - began
            if chunk.first + stop == self._monitor.next_row:
                self._monitor.look(chunk.first + stop)
            start = stop
        self._check_waiting()
        if chunk.times is not None:
            self._latest = max(self._latest, chunk.times.values.max())
        if self._coverage is not None:
            values, bounds = zip(*((run.values, run.bounds) for run in runs), strict=True)
            return Answers(np.concatenate(values), np.concatenate(bounds), [])
        labels = runs[-1].labels.values
        scores, start = np.zeros((len(chunk.y), len(labels))), 0
        for run in runs:
            rows, classes = run.scores.shape
            scores[start : start + rows, :classes] = run.scores
            start += rows
        return Answers(np.concatenate([run.predictions for run in runs]), scores, labels)

    def _run(self, batch: Batch, first: int, times: Any, due: Reveals) -> _core.BatchRun:
        key = self._before["seen"]
        labels: dict[str, Any] = {"y": due.y}
        if self._delay != 0:
            labels = {"reveals": (due.before, key + due.keys, due.y, due.times)}
        run = _core.BatchRun(
            self._model,
            batch,
            predict=True,
            probabilities=True,
            coverage=self._coverage,
            first_key=key + first,
            times=times,
            **labels,
        )
        self._delays_differ |= run.delays_differ
        return run

    def finish(self, reveals: Reveals) -> None:
        if self._timeout is not None and reveals.times is not None:
            # A label that comes too late for every row must not take the clock there.
            end = self._latest + self._timeout
            reveals = Reveals(*(np.asarray(it)[reveals.times <= end] for it in reveals))
        if len(reveals.y):
            self._run(Batch(None, []), 0, None, reveals)
        if self._timeout is not None and self._delay != 0 and self._latest > -np.inf:
            while self._model.advance(self._latest + self._timeout):
                pass
        if self._delays_differ and self._delay is None:
            warnings.warn(
                "some labels come much sooner than others, which biases the predictions: give the "
                "model a timeout and a default label, so that it learns rows in their own order",
                stacklevel=4,
            )
        if self._delay is None and (lost := self._lost()):
            warnings.warn(
                f"{lost:,} rows were let go while they waited, and so were not learned: raise the "
                "model's max_waiting or expire_after",
                stacklevel=4,
            )

    def _lost(self) -> int:
        """Count the rows that expired for want of room, and were to be learned."""
        since = {name: count - self._before[name] for name, count in self._model.counters.items()}
        if self._timeout is None:
            return int(since["unknown"])
        drops = self._model.parameters["default_label"] is None  # those count as expired too
        return int(since["expired"] - drops * since["timed_out"])

    def _check_waiting(self) -> None:
        if self._delay and self._lost():
            raise ValueError(
                f"a delay of {self._delay:,} such rows passes the 1 GiB that may await labels"
            )

    def summary(self, warmup: int) -> dict[str, Any]:
        return self._monitor.summary(warmup)
