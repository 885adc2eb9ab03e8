"""The columns of pandas, Polars and Arrow frames, each in its own type, without those imports."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Column, Texts, Times

_SECOND = np.timedelta64(1, "s")
_EXACT_IN_FLOAT = 2**53


def seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Give NumPy times as seconds since 1970, or durations as seconds. NaT becomes NaN."""
    return (times - np.datetime64(0, "s") if times.dtype.kind == "M" else times) / _SECOND


def fits_float(values: NDArray[Any]) -> bool:
    """Whether numbers can go through float64. Two long ids must not become one."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8 or not values.size:
        return values.dtype.kind in "biuf"
    return bool(values.min() >= -_EXACT_IN_FLOAT and values.max() <= _EXACT_IN_FLOAT)


def numpy_column(values: NDArray[Any]) -> Column:
    if values.dtype.kind == "M":
        return Times(seconds(values))
    return seconds(values) if values.dtype.kind == "m" else values


def _zoned(in_utc: NDArray[Any], on_own_clock: NDArray[Any]) -> Times:
    return Times(seconds(in_utc), seconds(on_own_clock - in_utc))


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


def pandas_column(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return numpy_column(series.to_numpy())
    if dtype.name.startswith("datetime64"):  # with a zone
        return _zoned(series.dt.tz_convert(None).to_numpy(), series.dt.tz_localize(None).to_numpy())
    if dtype.name in ("category", "str", "string"):
        codes, values = series.factorize()
        values = values.tolist()
        if all(isinstance(value, str) for value in values):
            texts = Texts(codes.astype(np.int32), values)
            # Only a category says that digits are meant as text.
            return texts if dtype.name == "category" else _objects([*values, None])[codes]
    if dtype.kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan)
    return _objects(series.tolist())


def polars_column(series: Any) -> Column:
    dtype = series.dtype
    if getattr(dtype, "time_zone", None):
        return _zoned(series.to_numpy(), series.dt.replace_time_zone(None).to_numpy())
    kind = type(dtype).__name__
    if kind in ("Datetime", "Date") or dtype.is_float():
        return numpy_column(series.to_numpy())
    if dtype.is_integer() and kind[-3:] != "128" and not series.null_count():
        return series.to_numpy()
    return _objects(series.to_list())


def arrow_column(column: Any) -> Column:
    kind = str(column.type)
    is_naive_time = kind.startswith(("timestamp", "date")) and not getattr(column.type, "tz", None)
    is_whole = kind.startswith(("int", "uint")) and not column.null_count
    if is_naive_time or is_whole or kind in ("float", "double"):
        return numpy_column(np.asarray(column))
    return _objects(column.to_pylist())


def frame_columns(frame: Any) -> list[Column]:
    if hasattr(frame, "iter_rows"):
        return [polars_column(series) for series in frame.get_columns()]
    if hasattr(frame, "column_names"):
        return [arrow_column(column) for column in frame.columns]
    return [pandas_column(series) for _, series in frame.items()]
