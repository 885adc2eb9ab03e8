"""Predictors that use no features. They get each label when the schedule reveals it."""

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.evaluation.schedule import Reveals


class ClassBaselines:
    """Predicts the commonest and the latest of the labels known so far."""

    NAMES = ("majority", "last_label")

    def __init__(self) -> None:
        self._counts = np.zeros(_core.MAX_CLASSES, np.int64)
        self._latest = dict.fromkeys(self.NAMES, -1)

    def run(
        self, truth: NDArray[np.uint32], reveals: Reveals
    ) -> tuple[dict[str, NDArray[np.int32]], NDArray[np.float64]]:
        """Give each baseline's predictions, and the share of each row's class among the labels
        known before it. That share is the probability that the majority baseline gave it."""
        due, known = reveals.y.astype(np.uint32), reveals.known(len(truth))
        # Sorted by class and then by turn, a class's labels before a given turn are one range.
        stride = len(due) + 1
        turns = np.sort(due.astype(np.int64) * stride + np.arange(len(due)))
        starts = truth.astype(np.int64) * stride
        alike = np.searchsorted(turns, starts + known) - np.searchsorted(turns, starts)
        shares = (self._counts[truth] + alike) / np.maximum(self._counts.sum() + known, 1)

        after_each_label = {
            "majority": _core.running_majority(due, self._counts, self._latest["majority"]),
            "last_label": due,
        }
        predictions = {}
        for name, answers in after_each_label.items():
            answers = np.append(self._latest[name], answers).astype(np.int32)
            predictions[name], self._latest[name] = answers[known], int(answers[-1])
        return predictions, shares


class TargetBaselines:
    """Predicts the mean and the latest of the targets known so far, and 0 before the first."""

    NAMES = ("mean", "last_target")

    def __init__(self) -> None:
        self._count, self._mean, self._last = 0, 0.0, 0.0

    def run(self, rows: int, reveals: Reveals) -> dict[str, NDArray[np.float64]]:
        """Give each baseline's predictions."""
        due, known = reveals.y, reveals.known(rows)
        steps = np.cumsum(due - self._mean) / (self._count + np.arange(1, len(due) + 1))
        means, lasts = self._mean + np.append(0, steps), np.append(self._last, due)
        self._count, self._mean, self._last = self._count + len(due), means[-1], lasts[-1]
        return {"mean": means[known], "last_target": lasts[known]}
