"""The ways to scale a study's inputs. Each is measured over the whole data set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CLIP = 5.0
_CENTRAL = (0.005, 0.995)
_LARGEST_INPUT = 1e6


def scaled_columns(rows: NDArray[Any], scale: str | None) -> NDArray[np.float32]:
    """Scale each column by one of `SCALINGS`, or not at all. A missing value gets the mean."""
    scaled = _unscaled if scale is None else SCALINGS[scale]
    return np.column_stack([scaled(column) for column in rows.T]).astype(np.float32)


def _standardised(column: NDArray[Any]) -> NDArray[Any]:
    """Scale a column to mean 0 and deviation 1, measured so that outliers cannot flatten it."""
    known = np.isfinite(column)
    values = column[known]
    if values.size == 0 or values.min() == values.max():
        return np.zeros_like(column)
    low, high = np.quantile(values, _CENTRAL)
    # A flag that is rarely set has no variance in its central part.
    central = values.clip(low, high) if low < high else values
    size = np.abs(central).max()  # dividing by it first keeps the squares finite
    central = central / size
    with np.errstate(over="ignore"):
        scaled = (column / size - central.mean()) / central.std()
    return np.where(known, scaled.clip(-_CLIP, _CLIP), 0)


def _min_max(column: NDArray[Any]) -> NDArray[Any]:
    """Map a column's least value to 0 and its greatest to 1, outliers included."""
    values = column[np.isfinite(column)] / 2  # halved, so that the range is finite
    if values.size == 0 or values.min() == values.max():
        return np.zeros_like(column)
    return _unscaled((column / 2 - values.min()) / np.ptp(values))


def _unscaled(column: NDArray[Any]) -> NDArray[Any]:
    known = np.isfinite(column)
    if (np.abs(column[known]) > _LARGEST_INPUT).any():
        raise ValueError(f"with scale=None, no feature may exceed ±{_LARGEST_INPUT:,.0f}")
    return np.where(known, column, column[known].mean() if known.any() else 0)


SCALINGS = {"standard": _standardised, "minmax": _min_max}
