"""Rules that use no features, and wait for labels as the model does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.schedule import Reveals


class Baselines:
    """The commonest and the latest label known so far, or the mean and the latest target. With a
    `default_label` the first label takes a whole time-out, and until then the majority says 0.5."""

    def __init__(self, has_classes: bool, default_label: Any) -> None:
        self.names = ("majority", "last_label") if has_classes else ("mean", "last_target")
        self._usual = self._majority if has_classes else self._mean
        self._latest = -1 if has_classes else 0
        self._first_share = 0.0 if default_label is None else 0.5
        self._counts, self._leader = np.zeros(_core.MAX_CLASSES), -1
        self._weight = self._level = 0.0  # of the targets so far, and their mean

    def run(self, truth: NDArray[Any], reveals: Reveals) -> dict[str, Answers]:
        known, latest = reveals.known(len(truth)), np.append(self._latest, reveals.y)
        self._latest = latest[-1]
        answers = self._usual(truth, known, reveals), Answers(latest[known])
        return dict(zip(self.names, answers, strict=True))

    def _majority(self, truth: NDArray[Any], known: NDArray[Any], reveals: Reveals) -> Answers:
        majority, shares, self._leader = _core.running_majority(
            truth, known, reveals.y, reveals.weights, self._counts, self._leader
        )
        return Answers(majority, np.where(majority < 0, self._first_share, shares))

    def _mean(self, truth: NDArray[Any], known: NDArray[Any], reveals: Reveals) -> Answers:
        weights = self._weight + np.cumsum(np.append(0, reveals.weights))
        shifts = np.cumsum(np.append(0, (reveals.y - self._level) * reveals.weights))
        means = self._level + shifts / np.where(weights > 0, weights, 1)
        self._weight, self._level = weights[-1], means[-1]
        return Answers(means[known])
