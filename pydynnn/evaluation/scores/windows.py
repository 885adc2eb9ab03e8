"""Named values of each row, gathered into consecutive windows."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Floats

Fields = dict[str, Any]  # attributes of a `Result`

_FIRST_WINDOW = 100
_MOST_WINDOWS = 500


class Windows:
    """Reduces each window with `ufunc`. Unless a length is given, it doubles as rows come, so that
    memory does not grow. `windows[name]` gives the totals; those of "weight" are always there."""

    def __init__(self, length: int | None, ufunc: np.ufunc = np.add) -> None:
        self.rows = 0
        self._length, self._is_fixed = length or _FIRST_WINDOW, length is not None
        self._ufunc = ufunc
        self._totals: dict[str, list[float]] = defaultdict(list)

    def add(self, weights: Floats, **values: NDArray[Any]) -> None:
        filled = self.rows % self._length
        starts = np.arange(-filled, len(weights), self._length).clip(0)
        for name, each in {"weight": np.ones(1), **values}.items():
            old, new = self._totals[name], self._ufunc.reduceat(each * weights, starts).tolist()
            if filled:
                new[0] = self._ufunc(new[0], old.pop())
            old += new
        self.rows += len(weights)
        while not self._is_fixed and self.rows > _MOST_WINDOWS * self._length:
            for totals in self._totals.values():
                totals[:] = self._ufunc.reduceat(totals, np.arange(0, len(totals), 2)).tolist()
            self._length *= 2

    def __getitem__(self, name: str) -> Floats:
        return np.array(self._totals.get(name, ()), np.float64)

    @property
    def ends(self) -> NDArray[np.int64]:
        """The count of rows at the end of each window."""
        return np.minimum(np.arange(0, self.rows, self._length) + self._length, self.rows)

    @np.errstate(invalid="ignore")  # a window without weight has no mean
    def means(self, name: str, among: str = "weight") -> Floats:
        return self[name] / self[among]

    def mean(self, name: str, among: str = "weight") -> float | None:
        return ratio(self[name].sum(), self[among].sum())


@np.errstate(all="ignore")
def ratio(part: Any, whole: Any) -> float | None:
    """Divide, and give None where that is undefined or overflows."""
    return float(value) if np.isfinite(value := np.divide(part, whole)) else None
