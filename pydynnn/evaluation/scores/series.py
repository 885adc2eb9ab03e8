"""The scores of a backtest with a horizon that need each row's series: a baseline, and MASE."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from pydynnn._columns import cells_of
from pydynnn.evaluation.chunk import Chunk, Floats
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.scores.windows import Fields, ratio

_SHOWN_SERIES, _SHOWN_STEPS = 4, 120


class SeriesScores:
    """Uses the series, step and season that a model has found, and restarts if they change."""

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self._start(None, math.nan)

    def _start(self, layout: Any, origin: float) -> None:
        self._layout, self._origin = layout, origin
        self._targets: dict[tuple[int, int], float] = {}  # by series and step
        self._numbers: dict[Any, int] = defaultdict(lambda: len(self._numbers))
        self._totals: dict[str, Floats] = defaultdict(lambda: np.zeros((2, 0)))  # sum and count
        self._shown: list[deque[Any]] = [deque(maxlen=_SHOWN_STEPS) for _ in range(_SHOWN_SERIES)]

    def seasonal(self, chunk: Chunk, truth: Floats, found: Any, fallback: Answers) -> Answers:
        """Give each row its series' target from whole seasons ago, or else from one horizon ago.
        `found` is the model's `series_`."""
        assert chunk.times is not None
        layout = found and (found["columns"], found["step"], found["seasons"][0])
        if layout != self._layout:
            self._start(layout, chunk.times[0])
        if not layout:
            return fallback
        names, step, season = layout
        steps = np.round((chunk.times - self._origin) / step).astype(np.int64).tolist()
        columns = [map(str, cells_of(chunk.table.column(name)).tolist()) for name in names]
        series = [self._numbers[key[1:]] for key in zip(steps, *columns, strict=True)]
        ahead = max(1, math.ceil(self._horizon / step - 0.1))  # months differ in length
        back, known = season * -(-ahead // season), self._targets
        values, changes = fallback.predictions.tolist(), []
        for row, (number, at, target) in enumerate(zip(series, steps, truth.tolist(), strict=True)):
            changes.append(abs(target - known.get((number, at - season), math.nan)))
            latest = known.get((number, at - ahead), values[row])
            values[row] = known.pop((number, at - back), latest)
            known[number, at] = target
        self._series = np.array(series)
        self._add("scale", np.array(changes))
        return Answers(np.array(values))

    def _add(self, name: str, values: Floats) -> None:
        """Add a value for each of the last rows of the chunk that `seasonal` was given."""
        if (lacking := len(self._numbers) - self._totals[name].shape[1]) > 0:
            self._totals[name] = np.pad(self._totals[name], ((0, 0), (0, lacking)))
        np.add.at(self._totals[name][0], self._series[-len(values) :], np.nan_to_num(values))
        np.add.at(self._totals[name][1], self._series[-len(values) :], ~np.isnan(values))

    def score(self, times: Floats, truth: Floats, said: dict[str, Answers]) -> None:
        if not self._layout or (bounds := said["model"].scores) is None:
            return
        for name, answers in said.items():
            self._add(name, np.abs(answers.predictions - truth))
        rows = np.c_[times, truth, said["model"].predictions, bounds]
        for number, shown in enumerate(self._shown):
            shown.extend(rows[self._series[-len(rows) :] == number][-_SHOWN_STEPS:].tolist())

    @np.errstate(divide="ignore", invalid="ignore")
    def summary(self, name: str) -> Fields:
        if name not in self._totals:
            return {}
        ratios = np.divide(*self._totals[name]) / np.divide(*self._totals["scale"])
        pairs = zip(self._numbers, self._shown if name == "model" else (), strict=False)
        return {
            "mase": ratio(ratios[np.isfinite(ratios)].sum(), np.isfinite(ratios).sum()),
            "series": {", ".join(key) or "The series": np.array(it) for key, it in pairs if it},
        }
