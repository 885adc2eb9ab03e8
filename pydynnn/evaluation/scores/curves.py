"""A value of each row, gathered into consecutive windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float64] | None  # None where every row counts as 1

_FIRST_WINDOW = 100
_MOST_WINDOWS = 500


class Curve:
    """Reduces each window with `ufunc`. Unless a window is given, its length doubles as rows come,
    so that memory does not grow."""

    def __init__(self, window: int | None, ufunc: np.ufunc = np.add) -> None:
        self.rows = 0
        self._window, self._window_is_fixed = window or _FIRST_WINDOW, window is not None
        self._ufunc = ufunc
        self._totals: list[float] = []
        self._weights: Curve | None = None

    def add(self, values: NDArray[Any], weights: Weights = None) -> None:
        if weights is not None:
            self._weights = self._weights or Curve(self._window if self._window_is_fixed else None)
            self._weights.add(weights)
            values = values * weights
        filled = self.rows % self._window
        starts = np.arange(-filled, len(values), self._window)
        starts[0] = 0
        totals = self._ufunc.reduceat(values, starts, dtype=np.float64).tolist()
        if filled:
            totals[0] = self._ufunc(totals[0], self._totals.pop())
        self._totals += totals
        self.rows += len(values)
        while not self._window_is_fixed and len(self._totals) > _MOST_WINDOWS:
            pairs = np.arange(0, len(self._totals), 2)
            self._totals = self._ufunc.reduceat(self._totals, pairs).tolist()
            self._window *= 2

    @property
    def ends(self) -> NDArray[np.int64]:
        """The count of rows at the end of each window."""
        return np.minimum(np.arange(1, len(self._totals) + 1) * self._window, self.rows)

    @property
    def totals(self) -> NDArray[np.float64]:
        return np.array(self._totals, np.float64)

    @property
    def weight(self) -> float:
        """The weight of all rows together."""
        return self._weights.totals.sum() if self._weights else self.rows

    @property
    @np.errstate(invalid="ignore")  # a window without weight has no mean
    def means(self) -> NDArray[np.float64]:
        sizes = self._weights.totals if self._weights else np.diff(self.ends, prepend=0)
        return self.totals / sizes

    @property
    def mean(self) -> float | None:
        """The mean over all rows, or None if there is none or it is not finite."""
        return finite(self.totals.sum() / self.weight) if self.weight else None


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
