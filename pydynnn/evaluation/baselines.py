"""The two predictors that use no features."""

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core


class Baselines:
    """Predicts the commonest and the latest of the labels known so far."""

    NAMES = ("majority", "last_label")

    def __init__(self) -> None:
        self._counts = np.zeros(_core.MAX_CLASSES, np.int64)
        self._latest = dict.fromkeys(self.NAMES, -1)

    def run(self, rows: int, due: NDArray[np.uint32]) -> dict[str, NDArray[np.int32]]:
        """Predict `rows` rows, after the last `len(due)` of which one label each becomes known."""
        after_each_label = {
            "majority": _core.running_majority(due, self._counts, self._latest["majority"]),
            "last_label": due.astype(np.int32),
        }
        predictions = {}
        for name, answers in after_each_label.items():
            before = np.full(rows - len(due) + 1, self._latest[name], np.int32)
            answers = np.concatenate([before, answers])
            predictions[name], self._latest[name] = answers[:-1], int(answers[-1])
        return predictions
