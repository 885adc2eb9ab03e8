"""What one of our models says about drift while it is evaluated."""

from heapq import nlargest
from typing import Any

import numpy as np

_FEATURES = 10
_MOST_PERIODS = 120

Scores = dict[Any, float]  # by feature


class Monitor:
    """Polls the model at fixed row counts, so that the result does not depend on the chunks."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._next_row, self._next_features = 100, 500
        self._count = getattr(model, "n_drifts_", None)
        self._detected: list[int] = []
        # By the row that ends a period, each feature's highest score in it.
        self._periods: dict[int, Scores] = {}
        self._looks, self._looks_per_period = 0, 1

    def look(self, row: int) -> int:
        """Poll the model if that is due after so many rows, and say when it is due next."""
        if row < self._next_row:
            return self._next_row
        # Rarer as the stream grows, but within the 8,000 rows for which a lasting shift shows.
        self._next_row = row + min(max(row // 50, 100), 4000)
        if self._count is not None and (count := self._model.n_drifts_) != self._count:
            self._detected.append(row)
            self._count = count
        if row >= self._next_features and hasattr(self._model, "feature_drift"):
            scores = self._model.feature_drift()
            self._next_features = row + max(500, 2 * len(scores))
            self._note(row, scores)
        return self._next_row

    def _note(self, row: int, scores: Scores) -> None:
        if self._looks % self._looks_per_period:
            scores = _highest(self._periods.popitem()[1], scores)
        elif len(self._periods) == _MOST_PERIODS:
            ends, periods = list(self._periods), list(self._periods.values())
            merged = map(_highest, periods[::2], periods[1::2])
            self._periods = dict(zip(ends[1::2], merged, strict=True))
            self._looks_per_period *= 2
        self._periods[row] = _highest(scores)
        self._looks += 1

    def summary(self, warmup: int) -> dict[str, Any]:
        periods = {end: scores for end, scores in self._periods.items() if end > warmup}
        return {
            "detected_drifts": tuple(row for row in self._detected if row > warmup),
            "feature_drift_rows": tuple(periods),
            "feature_drift": {
                name: np.array([scores.get(name, 0.0) for scores in periods.values()])
                for name in list(_highest(*periods.values()))[:_FEATURES]
            },
        }


def _highest(*looks: Scores) -> Scores:
    """Give each feature's highest score, for enough features that the top ten are among them."""
    best: Scores = {}
    for scores in looks:
        best |= {name: max(score, best.get(name, score)) for name, score in scores.items()}
    return {name: best[name] for name in nlargest(5 * _FEATURES, best, key=best.__getitem__)}
