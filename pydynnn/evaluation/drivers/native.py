"""The driver for pydynnn's own models."""

from time import perf_counter
from typing import Any

import numpy as np

from pydynnn import _core
from pydynnn._table import Table
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, Driver
from pydynnn.evaluation.drivers.monitor import Monitor
from pydynnn.evaluation.schedule import Plan, Reveals
from pydynnn.evaluation.source import Source


class Native(Driver):
    """Makes a service's calls from a loop in C: `observe`, `reveal` and a last `advance`, or
    `predict_one` and `learn_one` where labels come at once.

    `delay` is in rows, or None where labels come by the clock. A regressor has a `coverage`.
    """

    def __init__(
        self, model: Any, source: Source, delay: int | None, coverage: float | None
    ) -> None:
        parameters = model.parameters
        if delay and parameters["expire_after"] is not None and delay > parameters["expire_after"]:
            raise ValueError(f"a delay of {delay:,} rows is longer than the model's expire_after")
        if source.whole is not None:  # a bad row is refused before the model changes
            _core.plan_batch(model, source.whole.table, source.whole.y)
        self._model, self._delay, self._coverage = model, delay, coverage
        self._timeout, self._before = parameters["timeout"], model.counters
        self._latest: float | None = None
        self._monitor = Monitor(model)

    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        runs, start = [], 0
        while start < len(chunk.y):
            stop = min(len(chunk.y), self._monitor.next_row - chunk.first)
            times = None if chunk.times is None else chunk.times[start:stop]
            part, due = chunk.table.part(slice(start, stop)), plan.of_model.between(start, stop)
            began = perf_counter()
            runs.append(self._run(part, chunk.first + start, times, due))
            self.seconds += perf_counter() - began
            if chunk.first + stop == self._monitor.next_row:
                self._monitor.look(chunk.first + stop)
            start = stop
        self._latest = None if chunk.times is None else chunk.times[-1]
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

    def _run(self, table: Table, first: int, times: Any, due: Reveals) -> _core.BatchRun:
        key = self._before["seen"]  # so that keys differ from those of an earlier backtest
        labels: dict[str, Any] = {"y": due.y}
        if self._delay != 0:
            labels = {"reveals": (due.before, key + due.keys, due.y, due.times)}
        return _core.BatchRun(
            self._model,
            table,
            weights=due.weights.astype(np.float32),
            predict=True,
            probabilities=True,
            coverage=self._coverage,
            first_key=key + first,
            times=times,
            **labels,
        )

    def finish(self, reveals: Reveals) -> None:
        end = None
        if self._timeout is not None and self._latest is not None and reveals.times is not None:
            # Every row has timed out by then, and a later report must not move the clock further.
            end = self._latest + self._timeout
            reveals = reveals.take(reveals.times <= end)
        if len(reveals.y):
            self._run(Table(None, []), 0, None, reveals)
        if end is not None and self._delay != 0:
            self._model.advance(end)

    def summary(self, warmup: int) -> dict[str, Any]:
        counters = {
            name: count - self._before[name] for name, count in self._model.counters.items()
        }
        return self._monitor.summary(warmup) | {"counters": counters}
