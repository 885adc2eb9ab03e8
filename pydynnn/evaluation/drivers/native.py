"""The driver for pydynnn's own models."""

from typing import Any

import numpy as np

from pydynnn import _core
from pydynnn._table import Table
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, Driver
from pydynnn.evaluation.drivers.monitor import Monitor
from pydynnn.evaluation.schedule import Plan, Reveals


class Native(Driver):
    """Makes a service's calls from a loop in C: `observe`, `reveal` and a last `advance`, or
    `predict_one` and `learn_one` where labels come at once."""

    def _start(self) -> None:
        model, delay, limit = self._model, self._delay, self._model.parameters["expire_after"]
        if delay and limit is not None and delay > limit:
            raise ValueError(f"a delay of {delay:,} rows is longer than the model's expire_after")
        if whole := self._source.whole:  # a bad row is refused before the model changes
            _core.plan_batch(model, whole.table, whole.y)
        self._before, self._monitor = model.counters, Monitor(model)
        self._latest: float | None = None

    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        run = self._run(chunk.table, chunk.first, chunk.times, plan.of_model)
        self._latest = None if chunk.times is None else chunk.times[-1]
        if self._classes is None:
            return Answers(run.values, run.bounds, getattr(self._model, "series_", None))
        numbers = self._classes.encode(run.labels.values)  # the model has its own numbering
        scores = np.zeros((len(chunk.y), len(self._classes.table.values)))
        scores[:, numbers] = run.scores
        return Answers(np.append(numbers, -1)[run.predictions], scores)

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
            coverage=None if self._classes else self._coverage,
            first_key=key + first,
            times=times,
            watch=lambda done: self._monitor.look(first + done) - first,
            **labels,
        )

    def finish(self, reveals: Reveals) -> None:
        end, timeout = None, self._model.parameters["timeout"]
        if timeout is not None and self._latest is not None:
            # Every row has timed out by then, and a later report must not move the clock further.
            end = self._latest + timeout
            reveals = reveals.take(reveals.times <= end)
        if len(reveals.y):
            self._run(Table(None, []), 0, None, reveals)
        if end is not None and self._delay != 0:
            self._model.advance(end)

    def summary(self, warmup: int) -> dict[str, Any]:
        counters = {name: n - self._before[name] for name, n in self._model.counters.items()}
        return self._monitor.summary(warmup) | {"counters": counters}
