"""A value of each row, gathered into consecutive windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FIRST_WINDOW = 100
_MOST_WINDOWS = 500


class Curve:
    """Reduces each window with `ufunc`. Without a given window, its length doubles as rows come,
    so that memory does not grow."""

    def __init__(self, window: int | None, ufunc: np.ufunc = np.add) -> None:
        self.rows = 0
        self._window, self._window_is_fixed = window or _FIRST_WINDOW, window is not None
        self._ufunc = ufunc
        self._totals: list[float] = []

    def add(self, values: NDArray[Any]) -> None:
        filled = self.rows % self._window
        starts = np.arange(-filled, len(values), self._window).clip(0)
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
    def means(self) -> NDArray[np.float64]:
        return self.totals / np.diff(self.ends, prepend=0)

    @property
    def mean(self) -> float | None:
        """The mean over all rows, or None if there is none or it is not finite."""
        return finite(self.totals.sum() / self.rows) if self.rows else None


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
