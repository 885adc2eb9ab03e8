"""Bringing the many containers that users hold down to the few that the binding encodes."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Complex, Number, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Table, TableRow

MAX_WEIGHT = 1e6

NUMERIC_KINDS = "biuf"
_EPOCH = datetime.datetime(1970, 1, 1)
_SECOND = np.timedelta64(1, "s")


class Batch(NamedTuple):
    """`rows` is a 2-D array, whose columns `names` may name, or a list of single rows."""

    names: tuple[Hashable, ...] | None
    rows: NDArray[Any] | list[Any]

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.names, self.rows[start:stop])

    def row(self, index: int) -> Any:
        """Give one row in the form that `as_row` gives."""
        if self.names is None:
            return as_row(self.rows[index])
        return TableRow(zip(self.names, self.rows[index].tolist(), strict=True))


def as_number(value: Any, name: Hashable) -> float:
    """Convert a value that is not text. Times become seconds; a time without a zone is UTC."""
    # By name, so that pandas need not be imported. Its NaT would pass for a datetime.
    if value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType"):
        return math.nan
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_seconds(np.asarray(value)))
    is_decimal = isinstance(value, Number) and not isinstance(value, Complex)
    if is_decimal or isinstance(value, Real | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return math.nan
    if isinstance(value, datetime.datetime):
        return value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds()
    if isinstance(value, datetime.date):
        return (value - _EPOCH.date()).total_seconds()
    if isinstance(value, datetime.time):
        return as_number(datetime.datetime.combine(_EPOCH, value), name)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    raise TypeError(
        f"feature {name!r} must be a number, a str, a time or None, not {type(value).__name__}"
    )


def as_row(x: Any) -> Any:
    """Give a dict, a TableRow, a list or a 1-D float64 array."""
    if isinstance(x, Mapping):
        return x if type(x) in (dict, TableRow) else dict(x)
    if isinstance(x, np.void) and x.dtype.names:
        return TableRow((name, x[name]) for name in x.dtype.names)
    if isinstance(x, Sequence) and not isinstance(x, str | bytes):
        return list(x)
    if not hasattr(x, "__array__"):
        raise TypeError(f"a row must be an array, a sequence or a dict, not {type(x).__name__}")
    values = _plain_array(x)
    if values.ndim != 1:
        raise ValueError(f"a row must be 1-D, not of shape {values.shape}")
    if hasattr(x, "index") and (names := _names(x.index)):  # a pandas Series
        return TableRow(zip(names, values.tolist(), strict=True))
    return values.astype(np.float64) if values.dtype.kind in NUMERIC_KINDS else values.tolist()


def as_batch(X: Any) -> Batch:
    """Accept a 2-D array, a Table, a pandas or Polars frame, or an iterable of rows."""
    if isinstance(X, Batch):
        return X
    names = None
    if isinstance(X, Table):
        names, X = _names(X.names), X.values
    elif hasattr(X, "iter_rows"):  # Polars, whose to_numpy would turn times into other units
        names = _names(X.columns)
        if not all(dtype.is_numeric() for dtype in X.dtypes):
            X = np.array(X.rows(), dtype=object).reshape(X.shape)
    elif hasattr(X, "column_names"):  # Arrow
        return Batch(None, [TableRow(row) for row in X.to_pylist()])
    elif hasattr(X, "columns"):
        names = _names(X.columns)
    elif hasattr(X, "toarray"):
        raise TypeError("X is a sparse matrix: pass X.toarray(), or each row as a dict")
    elif not hasattr(X, "__array__"):
        if not isinstance(X, Iterable) or isinstance(X, str | bytes | Mapping):
            raise TypeError(
                f"X must be a 2-D array, a frame or a sequence of rows, not {type(X).__name__}"
            )
        return Batch(None, list(X))

    values = _plain_array(X)
    if values.ndim == 1 and values.dtype.kind in "OV":  # of dicts, or of records
        return Batch(None, list(values))
    if values.ndim != 2:
        raise ValueError(f"X must be 2-D, one row per sample, not of shape {values.shape}")
    return Batch(names, values)


def as_labels(y: Any, rows: int) -> NDArray[Any]:
    """Give a 1-D array with one label a row. The labels themselves are checked by the model."""
    if hasattr(y, "__array__"):
        labels = np.asarray(y)
        if np.ma.is_masked(y):
            raise ValueError("a label is missing (masked)")
    elif isinstance(y, Iterable) and not isinstance(y, str | bytes | Mapping):
        # As objects, or NumPy would hide a mix of types by converting them all.
        labels = np.fromiter(y, dtype=object)
    else:
        raise TypeError(f"y must be a sequence of labels, not {type(y).__name__}")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must be 1-D, not of shape {labels.shape}")
    if labels.dtype.kind in "mM":
        raise TypeError("a label must be an int, a str or a bool, not a time")
    if len(labels) != rows:
        raise ValueError(f"X has {rows:,} rows, but y has {len(labels):,} labels")
    return labels


def as_weights(sample_weight: Any, rows: int) -> NDArray[np.float32]:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows:,} rows, but sample_weight has shape {weights.shape}")
    if not np.all((weights >= 0) & (weights <= MAX_WEIGHT)):
        raise ValueError(f"every sample_weight must be from 0 to {MAX_WEIGHT:g}")
    return weights.astype(np.float32)


def _names(columns: Iterable[Hashable]) -> tuple[Hashable, ...] | None:
    """Give None for columns that are merely numbered in order."""
    names = tuple(columns)
    if len(set(names)) != len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"two columns are called {twice!r}")
    return None if names == tuple(range(len(names))) else names


def _plain_array(source: Any) -> NDArray[Any]:
    values = np.asarray(source)
    if values.dtype.kind in "mM":
        values = _seconds(values)
    if np.ma.is_masked(source):
        values = np.where(source.mask, np.nan, values.astype(object))
    return values


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    return (times - np.datetime64(0, "s") if times.dtype.kind == "M" else times) / _SECOND
