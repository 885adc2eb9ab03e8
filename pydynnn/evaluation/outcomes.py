"""Labels as numbers, which the schedule, the baselines and the scores work with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._inputs import as_targets


class Classes:
    """Numbers the classes in the order in which they first appear."""

    task = "classification"

    def __init__(self) -> None:
        self.table = _core.Labels()

    def encode(self, y: NDArray[Any] | list[Any]) -> NDArray[np.uint32]:
        labels = y if isinstance(y, list) else y.tolist()
        numbers = self.table.numbered(labels)
        if numbers.max(initial=0) < len(self.table.values):
            return numbers
        self.table = self.table.extended(labels)
        return self.table.numbered(labels)

    def decode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return np.array(self.table.values, dtype=object)[numbers]


class Targets:
    """Checks a regressor's targets, which are numbers already."""

    task = "regression"

    def encode(self, y: NDArray[Any]) -> NDArray[np.float64]:
        return as_targets(y)

    def decode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return numbers.astype(np.float64)


Outcomes = Classes | Targets
