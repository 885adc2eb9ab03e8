"""The columns of a table, and how any library's series becomes one."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import Timestamp, declared_category, numpy_seconds, typed
from pydynnn._extras import needed_for
from pydynnn._inputs import fits_float, plain_array

# In a shorter series, finding the distinct strs costs more than reading each.
_FEWEST_CODED_ROWS = 2000


class Texts(NamedTuple):
    """A dictionary-coded column, as a rule of strs. Row i holds ``values[codes[i]]``, or nothing
    where its code is -1."""

    codes: NDArray[np.int32]
    values: Sequence[Any]


class Categories(Texts):
    """A column that its frame or file declares to hold categories, so its whole numbers are ids."""

    __slots__ = ()


class Times(NamedTuple):
    """A column of time stamps, as seconds since 1970 in UTC; NaN is missing. `offsets` says how
    many seconds each one's local clock is ahead of UTC, and is None for times without a zone."""

    seconds: NDArray[np.float64]
    offsets: NDArray[np.float64] | None = None


# A plain array is of numbers, with NaN for missing, or of any objects that a row may hold.
Column = NDArray[Any] | Texts | Times
Selection = slice | NDArray[Any]  # an array is a mask, or else row numbers


def as_column(series: Any) -> Column:
    """Accept a pandas or Polars series, an Arrow or NumPy array, or any iterable of values."""
    if isinstance(series, Texts | Times):
        return series
    if hasattr(series, "to_numpy"):
        with needed_for("a series"):
            import narwhals as nw

        if hasattr(series, "buffers"):  # Narwhals takes only Arrow's chunked arrays
            series = sys.modules["pyarrow"].chunked_array([series])
        series = series.to_series() if hasattr(series, "to_series") else series  # a pandas Index
        return from_narwhals(nw.from_native(series, series_only=True))
    if not hasattr(series, "__array__"):
        return np.fromiter(series, object)
    values = plain_array(series)
    return Times(numpy_seconds(values)) if values.dtype.kind == "M" else values


def from_narwhals(series: Any) -> Column:
    import narwhals as nw

    dtype = series.dtype
    if dtype == nw.Datetime and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        on_own_clock = series.dt.replace_time_zone(None).to_numpy()
        return Times(numpy_seconds(in_utc), numpy_seconds(on_own_clock - in_utc))
    if dtype.is_float() or dtype in (nw.Datetime, nw.Date, nw.Duration):
        return as_column(series.to_numpy())
    if dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128):
        if (whole := series.to_numpy()).dtype.kind in "iu":  # so it has no gap
            return whole
        whole, gaps = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        return np.where(gaps, np.nan, whole if fits_float(whole) else whole.astype(object))
    if dtype == nw.Boolean:
        return series.cast(nw.Float64).to_numpy() if series.null_count() else series.to_numpy()
    is_declared = dtype in (nw.Categorical, nw.Enum)
    # Narwhals takes pandas' objects for strs if the first few are, though the rest may be lists.
    holds_strs = dtype == nw.String and getattr(series.to_native(), "dtype", None) != "object"
    if not is_declared and not holds_strs:
        return np.fromiter(series.to_list(), object, len(series))
    if series.implementation.is_pandas():  # Narwhals has no such call, and a join is much slower
        codes, values = series.to_native().factorize()
    elif len(series) >= _FEWEST_CODED_ROWS and series.null_count() < len(series):
        series = series if is_declared else series.cast(nw.String)  # Arrow cannot search its views
        values = series.drop_nulls().unique()
        numbers = range(len(values))
        codes = series.replace_strict(values.to_list(), numbers, default=-1, return_dtype=nw.Int32)
    else:
        codes, values = np.arange(len(series)), series
    return (Categories if is_declared else Texts)(np.asarray(codes, np.int32), values.to_list())


def column_part(column: Any, rows: Selection) -> Any:
    """Give some rows of a `Column`, in the same type."""
    if isinstance(column, Times):
        return Times(column.seconds[rows], None if column.offsets is None else column.offsets[rows])
    return column._replace(codes=column.codes[rows]) if isinstance(column, Texts) else column[rows]


def cells_of(column: Column) -> NDArray[Any]:
    """Give a column as one array: its values and None for `Texts`, and seconds for `Times`."""
    if isinstance(column, Texts):
        return np.fromiter([*column.values, None], object)[column.codes]
    return column.seconds if isinstance(column, Times) else column


def cell_of(column: Column, row: int) -> Any:
    if isinstance(column, Texts):
        value = None if column.codes[row] < 0 else column.values[column.codes[row]]
        return declared_category(value) if isinstance(column, Categories) else value
    if isinstance(column, Times):
        return typed_values(column_part(column, slice(row, row + 1)))[0]
    return column.item(row)


def typed_values(column: Column) -> list[Any]:
    """Give a column's values, with each str replaced by what a model takes it for."""
    if isinstance(column, Times):
        stamps = list(map(Timestamp, column.seconds.tolist()))
        if column.offsets is not None:
            for stamp, offset in zip(stamps, column.offsets.tolist(), strict=True):
                stamp.offset = offset
        return stamps
    if not isinstance(column, Texts) and column.dtype.kind not in "OUT":
        return column.tolist()
    if isinstance(column, Texts) and len(column.values) > len(column.codes):
        used, codes = np.unique(np.append(column.codes, -1), return_inverse=True)
        kept = [column.values[code] for code in used[1:].tolist()]
        column = type(column)(codes[:-1].astype(np.int32) - 1, kept)
    given = column.values if isinstance(column, Texts) else column.tolist()
    values = list(map(typed, given))
    if isinstance(column, Categories) or str in map(type, values):
        values = [typed(value, among_text=True) for value in given]
    return cells_of(Texts(column.codes, values)).tolist() if isinstance(column, Texts) else values
