"""A study's targets as the network takes them: class numbers, or standardised values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks

_MAX_CLASSES = 1000
_MAX_FRACTIONAL_CLASSES = 20  # such as ratings in half stars
_LARGEST_TARGET = 1e15  # its square must fit the float32 profiles


def targets_of(y: NDArray[Any], task: str | None) -> tuple[NDArray[Any], int | None, float]:
    """Return the targets, the number of classes (None for regression) and an MSE's unit."""
    if any(label is None or label != label for label in y.tolist()):
        raise ValueError("a label is missing")
    if task is None:
        task = "regression" if _are_measurements(y) else "classification"
    if _checks.choice("task", task, ("classification", "regression")) == "regression":
        return _standardised(y)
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


def _standardised(y: NDArray[Any]) -> tuple[NDArray[Any], None, float]:
    if any(isinstance(value, str | bytes) for value in y.tolist()):
        raise ValueError("regression needs numbers as targets, not text")
    values = y.astype(float)
    if not (np.abs(values) <= _LARGEST_TARGET).all():
        raise ValueError(f"every target must be a number within ±{_LARGEST_TARGET:g}")
    variance = float(values.var()) or 1.0
    return (values - values.mean()) / np.sqrt(variance), None, variance
