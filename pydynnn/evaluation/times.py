"""Users' times and durations as seconds."""

import datetime
import math
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn._binding.values import Timestamp
from pydynnn._columns import Texts, Times
from pydynnn._inputs import as_number
from pydynnn.evaluation.columns import is_missing, iso_times

Kind = Literal["number", "naive", "zoned"]

_SECOND = np.timedelta64(1, "s")
_EPOCHS: tuple[tuple[datetime.datetime, Kind], ...] = (
    (datetime.datetime(1970, 1, 1), "naive"),
    (datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), "zoned"),
)
_UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60}


class Seconds(NamedTuple):
    """Times since 1970, with NaN for missing, and how they were written."""

    values: NDArray[np.float64]
    kind: Kind

    def part(self, start: int, stop: int) -> "Seconds":
        return Seconds(self.values[start:stop], self.kind)

    def shown(self, row: int) -> str:
        if self.kind == "number":
            return f"{self.values[row]:.15g}"
        return iso_times(self.values[row : row + 1], zoned=self.kind == "zoned")[0]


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


def as_seconds(column: Any, name: str) -> Seconds:
    """Convert time stamps of any library, ISO text, or numbers of seconds."""
    if isinstance(column, Times):
        return Seconds(column.seconds, "naive" if column.offsets is None else "zoned")
    if isinstance(column, Texts):
        used, codes = np.unique(column.codes, return_inverse=True)
        parsed = _from_objects([column.values[code] if code >= 0 else None for code in used], name)
        return Seconds(parsed.values[codes], parsed.kind)
    if not hasattr(column, "__array__"):
        if not hasattr(column, "__iter__"):
            raise TypeError(f"{name} must be a column's name or an array of times, not {column!r}")
        return _from_objects(list(column), name)
    dtype = getattr(column, "dtype", None) or getattr(column, "type", None)
    zoned = bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None))
    values = np.asarray(column, dtype="datetime64[us]" if zoned else None)
    if values.ndim != 1:
        raise ValueError(f"{name} must be 1-D, not of shape {values.shape}")
    if values.dtype.kind == "M":
        return Seconds((values - np.datetime64(0, "s")) / _SECOND, "zoned" if zoned else "naive")
    if values.dtype.kind in "iuf":
        return Seconds(values.astype(np.float64), "number")
    return _from_objects(list(values), name)


def _from_objects(values: list[Any], name: str) -> Seconds:
    parsed = [_from_object(value, name) for value in values]
    kinds = {kind for _, kind in parsed if kind is not None}
    if {"naive", "zoned"} <= kinds:
        raise ValueError(f"{name} mixes times that have a zone with times that have none")
    seconds = np.array([seconds for seconds, _ in parsed], np.float64)
    return Seconds(seconds, max(kinds, key=("number", "naive", "zoned").index, default="number"))


def _from_object(value: Any, name: str) -> tuple[float, Kind | None]:
    if isinstance(value, str):
        try:
            value = datetime.datetime.fromisoformat(value.strip()) if value.strip() else None
        except ValueError:
            raise ValueError(
                f"{name} holds {str(value)[:60]!r}, which is not a time in ISO form, "
                "such as 2024-03-01T14:30"
            ) from None
    if isinstance(value, datetime.datetime) and value == value:  # pandas' NaT is a datetime
        epoch, kind = _EPOCHS[value.tzinfo is not None]
        # The base class's own subtraction, since that of pandas takes ten times as long.
        return datetime.datetime.__sub__(value, epoch).total_seconds(), kind
    if is_missing(value):
        return math.nan, None
    if isinstance(value, Timestamp):
        return value, "naive" if value.offset is None else "zoned"
    if isinstance(value, datetime.date | np.datetime64):
        return as_number(value, name), "naive"
    if isinstance(value, float | Real) and not isinstance(value, bool | np.timedelta64):
        return float(value), "number"
    raise TypeError(f"{name} must hold times or seconds, not {type(value).__name__}")
