"""Running a chunk through a model: each row is predicted, and labels come when they are due."""

import warnings
from abc import ABC, abstractmethod
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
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
        self._before = model.counters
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

    def _run(self, batch: Any, first: int, times: Any, due: Reveals) -> Any:
        early = len(batch.rows) - len(due.y)
        options: Any = {"predict": True, "probabilities": True, "delay": self._delay}
        key = self._before["seen"] + first
        if not early or not len(due.y):
            return _core.BatchRun(
                self._model, batch, due.y if len(due.y) else None, **options, first_key=key
            )
        from types import SimpleNamespace

        a = _core.BatchRun(self._model, batch.part(0, early), None, **options, first_key=key)
        b = _core.BatchRun(
            self._model, batch.part(early, 10**9), due.y, **options, first_key=key + early
        )
        scores = np.zeros((len(batch.rows), b.scores.shape[1]))
        scores[:early, : a.scores.shape[1]], scores[early:] = a.scores, b.scores
        return SimpleNamespace(
            labels=b.labels, scores=scores, predictions=np.append(a.predictions, b.predictions)
        )

    def finish(self, reveals: Reveals) -> None:
        if len(reveals.y):
            _core.reveal_batch(self._model, self._before["seen"] + int(reveals.keys[0]), reveals.y)
        if self._delay is None and (lost := self._lost()):
            warnings.warn(
                f"{lost:,} labels came after the model had let their rows go, and were not "
                "learned: raise its max_waiting or expire_after",
                stacklevel=4,
            )

    def _lost(self) -> int:
        """Count the labels that found no row. Under a time-out, late ones are meant to."""
        if self._model.parameters.get("timeout") is not None:
            return 0
        return self._model.counters["unknown"] - self._before["unknown"]

    def _check_waiting(self) -> None:
        if self._delay and self._lost():
            raise ValueError(
                f"a delay of {self._delay:,} such rows passes the 1 GiB that may await labels"
            )

    def summary(self, warmup: int) -> dict[str, Any]:
        return self._monitor.summary(warmup)
