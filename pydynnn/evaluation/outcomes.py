"""Labels as numbers, which the schedule, the baselines and the scores work with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._inputs import as_targets
from pydynnn.report.findings import RARE


class Classes:
    """Numbers the classes in the order in which they first appear. `positive` is the one that is
    sought, or None to choose one."""

    def __init__(self, positive: Any) -> None:
        self.table, self._positive = _core.Labels(), positive

    def encode(self, y: NDArray[Any] | list[Any]) -> NDArray[np.uint32]:
        labels = y if isinstance(y, list) else y.tolist()
        numbers = self.table.numbered(labels)
        if numbers.max(initial=0) < len(self.table.values):
            return numbers
        self.table = self.table.extended(labels)
        # A wrong positive class is refused as soon as that shows, and not after all the work.
        if self._positive is not None and len(known := self.table.values) > 2:
            raise ValueError("a positive class needs a stream with two classes; this has more")
        if self._positive is not None and len(known) == 2 and self._positive not in known:
            classes = " and ".join(map(repr, sorted(known)))
            raise ValueError(f"the positive class is {self._positive!r}, but there are {classes}")
        return self.table.numbered(labels)

    def decode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Give the labels, and None for -1."""
        return np.array([*self.table.values, None], dtype=object)[numbers]

    def positive_number(self, share_of_1: float) -> int:
        """Of two classes, give the one that is sought: by default a rare one, or else the last."""
        if self._positive is not None:
            return self.table.values.index(self._positive)
        is_rare = 0 < min(share_of_1, 1 - share_of_1) < RARE
        return int(share_of_1 < 0.5 if is_rare else self.table.order[-1])


class Targets:
    """Checks a regressor's targets, which are numbers already."""

    def encode(self, y: NDArray[Any]) -> NDArray[np.float64]:
        return as_targets(y).copy()  # a stream may fill its array again

    def decode(self, numbers: NDArray[Any]) -> NDArray[Any]:
        return numbers.astype(np.float64)


Outcomes = Classes | Targets
