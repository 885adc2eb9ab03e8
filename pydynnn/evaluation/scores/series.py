"""The scores of a backtest with a horizon that need each row's series: a baseline, and MASE."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import cells_of
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers

_SHOWN_SERIES, _SHOWN_STEPS = 4, 120


class SeriesScores:
    """Uses the series, step and season that a model has found, and restarts if they change."""

    def __init__(self, model: Any, horizon: float) -> None:
        self._model, self._horizon = model, horizon
        self._start(None)

    def _start(self, layout: Any) -> None:
        self._layout, self._origin = layout, math.nan
        self._targets: dict[tuple[int, int], float] = {}  # by series and step
        self._numbers: dict[Any, int] = defaultdict(lambda: len(self._numbers))
        self._totals: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros((2, 0)))
        self._shown: list[deque[Any]] = [deque(maxlen=_SHOWN_STEPS) for _ in range(_SHOWN_SERIES)]

    def seasonal(self, chunk: Chunk, truth: NDArray[Any], fallback: NDArray[Any]) -> NDArray[Any]:
        """Give each row its series' target from whole seasons ago, or else from one horizon ago."""
        found = self._model.series_
        layout = found and (found["columns"], found["step"], found["seasons"][0])
        if layout != self._layout:
            self._start(layout)
        self._series, self._times = np.zeros(0, np.intp), chunk.times
        if not layout or chunk.times is None:
            return fallback
        names, step, season = layout
        self._origin = chunk.times[0] if math.isnan(self._origin) else self._origin
        steps = np.round((chunk.times - self._origin) / step).astype(np.int64).tolist()
        columns = [map(str, cells_of(chunk.table.column(name)).tolist()) for name in names]
        series = [self._numbers[key[1:]] for key in zip(steps, *columns, strict=True)]
        ahead = max(1, math.ceil(self._horizon / step - 0.1))  # months differ in length
        back, known = season * -(-ahead // season), self._targets
        values, changes = fallback.tolist(), []
        for row, (number, at, target) in enumerate(zip(series, steps, truth.tolist(), strict=True)):
            changes.append(abs(target - known.get((number, at - season), math.nan)))
            values[row] = known.pop(
                (number, at - back), known.get((number, at - ahead), values[row])
            )
            known[number, at] = target
        self._series = np.array(series)
        self._add("scale", self._series, np.array(changes))
        return np.array(values)

    def _add(self, name: str, series: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        if (lacking := len(self._numbers) - self._totals[name].shape[1]) > 0:
            self._totals[name] = np.pad(self._totals[name], ((0, 0), (0, lacking)))
        np.add.at(self._totals[name][0], series, np.nan_to_num(values))
        np.add.at(self._totals[name][1], series, ~np.isnan(values))

    def score(self, truth: NDArray[Any], answers: Answers, values: dict[str, Any]) -> None:
        """Add the last rows of the chunk that `seasonal` was given."""
        if not len(self._series) or self._times is None or answers.scores is None:
            return
        series = self._series[-len(truth) :]
        for name, said in values.items():
            self._add(name, series, np.abs(said - truth))
        rows = np.c_[self._times[-len(truth) :], truth, answers.predictions, answers.scores]
        for number, shown in enumerate(self._shown):
            shown.extend(rows[series == number][-_SHOWN_STEPS:].tolist())

    def mase(self, name: str) -> float | None:
        if not self._totals[name].size:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.divide(*self._totals[name]) / np.divide(*self._totals["scale"])
        return float(ratios[np.isfinite(ratios)].mean()) if np.isfinite(ratios).any() else None

    def shown(self) -> dict[str, NDArray[np.float64]]:
        pairs = zip(self._numbers, self._shown, strict=False)
        return {", ".join(key) or "The series": np.array(rows) for key, rows in pairs if rows}
