"""What every driver does: predict each row of a chunk, and pass on each label when it is due."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Times, cells_of
from pydynnn._table import Table
from pydynnn.evaluation.chunk import Chunk, Floats
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Plan, Reveals
from pydynnn.evaluation.source import Source


class Answers(NamedTuple):
    """What a model said of a chunk's rows.

    For classes, `predictions` (-1 for none) and the columns of `scores` go by class number; a
    baseline gives only the probability of each row's own class. For numbers, `predictions` are the
    values, and `scores` the two ends of each interval.
    """

    predictions: NDArray[Any]
    scores: Floats | None = None
    series: Any = None  # the model's `series_` after the last row

    def after(self, row: int) -> "Answers":
        return Answers(self.predictions[row:], None if self.scores is None else self.scores[row:])


class Driver(ABC):
    """Feeds one kind of model. It takes labels from the schedule, never from the chunk.

    A regressor has no `classes`. `delay` is in rows, or None where labels come by the clock.
    """

    def __init__(
        self,
        model: Any,
        source: Source,
        classes: Classes | None,
        delay: int | None,
        coverage: float,
    ) -> None:
        self._model, self._source, self._classes = model, source, classes
        self._delay, self._coverage = delay, coverage
        self._start()

    @abstractmethod
    def _start(self) -> None:
        """Set up, and refuse what this kind of model cannot do."""

    @abstractmethod
    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        """Predict each row, and give the model the labels that come between them."""

    @abstractmethod
    def finish(self, reveals: Reveals) -> None:
        """Give the model the labels that come after the last row."""

    def summary(self, warmup: int) -> dict[str, Any]:
        """Give any further fields of the result."""
        return {}

    def _weight_keyword(self, method: Callable[..., object]) -> str | None:
        """Give the name under which a learning method takes weights, if the rows have any."""
        if not self._source.has_weights:
            return None
        for name in ("sample_weight", "w", "weight"):
            if name in inspect.signature(method).parameters:
                return name
        raise TypeError(f"{method.__qualname__} takes no weights, so leave out the weight")

    def _rows_of(self, table: Table) -> list[Any]:
        """Give the rows as iterating their stream would, or else with the values of their frame."""
        if self._source.is_typed:
            return list(table.typed_rows())
        if type(table.data) is not tuple or not table.names:
            return list(map(table.row, range(table.rows)))
        cells = (_dates(c) if isinstance(c, Times) else cells_of(c).tolist() for c in table.data)
        return [dict(zip(table.names, row, strict=True)) for row in zip(*cells, strict=True)]


def _dates(column: Times) -> list[datetime | None]:
    times = np.round(column.seconds * 1e6).astype("datetime64[us]").tolist()
    if column.offsets is None:
        return list(times)
    pairs = zip(times, np.nan_to_num(column.offsets).tolist(), strict=True)
    return [t and t.replace(tzinfo=UTC).astimezone(timezone(timedelta(0, s))) for t, s in pairs]


def is_missing(value: Any) -> bool:
    """Say whether a value is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_dict(x: Any) -> dict[Hashable, Any]:
    """River's way to say missing is an absent key; a NaN would poison its statistics."""
    if isinstance(x, np.ndarray):
        x = x.tolist()
    items = x.items() if isinstance(x, dict) else enumerate(x)
    return {
        name: value
        for name, value in items
        if (value == value if type(value) in (float, int, str) else not is_missing(value))
    }
