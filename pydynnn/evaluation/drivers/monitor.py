"""What one of our models says about drift while it is evaluated."""

from collections.abc import Hashable
from heapq import nlargest
from typing import Any

import numpy as np

_FEATURES = 10
_MOST_PERIODS = 120


class Monitor:
    """Polls the model at fixed row counts, so that the result does not depend on the chunks.

    Attributes
    ----------
    next_row : int
        The count of rows at which `look` is due.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self.next_row, self._next_features = 100, 500
        self._count = getattr(model, "n_drifts_", None)
        self._detected: list[int] = []
        self._ends: list[int] = []
        self._periods: list[dict[Hashable, float]] = []
        self._looks, self._looks_per_period = 0, 1

    def look(self, row: int) -> None:
        # Rarer as the stream grows, but within the 8,000 rows for which a lasting shift shows.
        self.next_row = row + min(max(row // 50, 100), 4000)
        if self._count is not None and (count := self._model.n_drifts_) != self._count:
            self._detected.append(row)
            self._count = count
        if row >= self._next_features and hasattr(self._model, "feature_drift"):
            scores = self._model.feature_drift()
            self._next_features = row + max(500, 2 * len(scores))
            self._note(row, scores)

    def _note(self, row: int, scores: dict[Hashable, float]) -> None:
        if self._looks % self._looks_per_period:
            self._ends.pop()
            scores = _highest(self._periods.pop(), _highest(scores))
        elif len(self._periods) == _MOST_PERIODS:
            self._periods = list(map(_highest, self._periods[::2], self._periods[1::2]))
            self._ends = self._ends[1::2]
            self._looks_per_period *= 2
        self._ends.append(row)
        self._periods.append(_highest(scores))
        self._looks += 1

    def summary(self, warmup: int) -> dict[str, Any]:
        first = int(np.searchsorted(self._ends, warmup, "right"))
        periods = self._periods[first:]
        peaks = _highest(*periods)
        return {
            "detected_drifts": tuple(row for row in self._detected if row > warmup),
            "feature_drift_rows": tuple(self._ends[first:]),
            "feature_drift": {
                name: np.array([period.get(name, 0.0) for period in periods])
                for name in list(peaks)[:_FEATURES]
            },
        }


def _highest(*looks: dict[Hashable, float]) -> dict[Hashable, float]:
    """Give each feature's highest score, for enough features that the top ten are among them."""
    best = dict(looks[0]) if looks else {}
    for scores in looks[1:]:
        for name, score in scores.items():
            best[name] = max(score, best.get(name, score))
    return {name: best[name] for name in nlargest(5 * _FEATURES, best, key=best.__getitem__)}
