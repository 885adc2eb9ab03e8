"""The times and durations of a backtest: checking them, and spelling them for people."""

import datetime
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from pydynnn import _checks
from pydynnn._inputs import as_number
from pydynnn.evaluation.chunk import Floats

_UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60}
_YEAR_10_000 = 2.6e11


class Span(NamedTuple):
    """A count of rows, or a duration if `seconds` is set."""

    rows: int = 0
    seconds: float | None = None


def as_span(name: str, value: Any) -> Span:
    """Take an int as rows, and a timedelta or a float as a duration."""
    if isinstance(value, Integral) and not isinstance(value, np.timedelta64):
        return Span(rows=_checks.whole(name, value, 0))
    if isinstance(value, datetime.timedelta | np.timedelta64 | Real):
        return Span(seconds=as_duration(name, value))
    raise TypeError(f"{name} must be a whole number of rows or a timedelta, not {value!r}")


def as_duration(name: str, value: Any) -> float:
    """Take a timedelta, or a number of seconds."""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        value = as_number(value, name)
    return _checks.real(name, value, 0)


def spelled_duration(seconds: float) -> str:
    """Give "12 hours" for 43,200."""
    whole = ((unit, size) for unit, size in _UNITS.items() if seconds and seconds % size == 0)
    unit, size = next(whole, ("seconds", 1))
    return f"{seconds / size:,.10g} {unit.removesuffix('s') if seconds == size else unit}"


def check_times(first: int, times: Floats, label_times: Floats | None, kinds: set[str]) -> None:
    """Check a chunk's times. `kinds` says how all times so far were written."""
    if {"naive", "zoned"} <= kinds:
        raise ValueError("one time or label time has a time zone, and another has none")
    for row in np.flatnonzero(~np.isfinite(times))[:1]:
        raise ValueError(f"row {first + row + 1:,} has no time, and a backtest needs every row's")
    if not first and len(times) and kinds <= {"number"} and _are_digit_dates(times):
        raise ValueError(
            f"times such as {times[0]:.0f} look like dates, but a number counts seconds: "
            "convert them to dates"
        )
    for name, seconds in {"time": times, "label time": label_times}.items():
        size = np.abs(times if seconds is None else seconds)
        for row in np.flatnonzero((size > _YEAR_10_000) & (size < np.inf))[:1]:
            raise ValueError(
                f"the {name} of row {first + row + 1:,} is {size[row]:.15g}, which lies beyond the "
                "year 10,000: a number counts seconds, not milliseconds or nanoseconds"
            )
    if label_times is not None:
        for row in np.flatnonzero(label_times < times)[:1]:
            early = spelled_duration(times[row] - label_times[row])
            raise ValueError(f"row {first + row + 1:,} has its label {early} before the row itself")


def _are_digit_dates(times: Floats) -> bool:
    """Whether all are numbers such as 20240131."""
    if not 1900_00_00 < times.min() < times.max() < 2100_00_00:
        return False
    month, day = np.divmod(times % 10_000, 100)
    return bool(np.all(np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))))
