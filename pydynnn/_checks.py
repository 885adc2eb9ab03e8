"""Checks of parameters. Each returns a plain Python value, and is written so that NaN fails it."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np


def whole(name: str, value: object, low: int, high: int = 2**31 - 1) -> int:
    """Require a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value}")
    return int(value)


def real(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """Require a finite number from `low` to `high`; with `above`, `low` itself is refused."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        limits = ["finite"]
        if low > -math.inf:
            limits.append(f"{'above' if above else 'at least'} {low:g}")
        if high < math.inf:
            limits.append(f"at most {high:g}")
        raise ValueError(f"{name} must be {' and '.join(limits[1:] or limits)}, not {value}")
    return number


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Require one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return value


def flag(name: str, value: object) -> bool:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed(value: object) -> int:
    """Require a 64-bit seed. None draws one from the operating system."""
    if value is None:
        return int.from_bytes(os.urandom(8))
    return whole("seed", value, 0, 2**64 - 1)
