"""A study's inputs and targets as the network takes them, scaled over the whole data set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks

_CLIP = 5.0
_CENTRAL = (0.005, 0.995)
_LARGEST_INPUT = 1e6
_MAX_CLASSES = 1000
_MAX_FRACTIONAL_CLASSES = 20  # such as ratings in half stars
_LARGEST_TARGET = 1e15  # its square must fit the float32 profiles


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


def targets_of(y: NDArray[Any], task: str | None) -> tuple[NDArray[Any], int | None, float]:
    """Return the targets, the number of classes (None for regression) and an MSE's unit."""
    if any(label is None or label != label for label in y.tolist()):
        raise ValueError("a label is missing")
    if task is None:
        task = "regression" if _are_measurements(y) else "classification"
    if _checks.choice("task", task, ("classification", "regression")) == "regression":
        return _standardised_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if classes.size > _MAX_CLASSES:
        raise ValueError(
            f"expected at most {_MAX_CLASSES:,} classes, not {classes.size:,}; "
            "to predict a number, give task='regression'"
        )
    return codes, max(classes.size, 2), 1.0  # the paper's hyperplane seldom has a second class


def _are_measurements(y: NDArray[Any]) -> bool:
    if y.dtype.kind != "f":
        return False
    is_whole = (y == np.round(y)).all()
    return np.unique(y).size > (_MAX_CLASSES if is_whole else _MAX_FRACTIONAL_CLASSES)


def _standardised_targets(y: NDArray[Any]) -> tuple[NDArray[Any], None, float]:
    if any(isinstance(value, str | bytes) for value in y.tolist()):
        raise ValueError("regression needs numbers as targets, not text")
    values = y.astype(float)
    if not (np.abs(values) <= _LARGEST_TARGET).all():
        raise ValueError(f"every target must be a number within ±{_LARGEST_TARGET:g}")
    variance = float(values.var()) or 1.0
    return (values - values.mean()) / np.sqrt(variance), None, variance
