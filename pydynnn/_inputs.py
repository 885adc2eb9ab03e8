"""Bringing the many containers that users hold down to the few that the binding encodes."""

import datetime
import math
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Complex, Number, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._frames import fits_float, frame_columns, numpy_column, seconds
from pydynnn._rows import Column, Sparse, Table, TableRow, Texts, Times, Timestamp, column_part

MAX_WEIGHT = 1e6
MAX_TARGET = 1e37

NUMERIC_KINDS = "biuf"
_EPOCH = datetime.datetime(1970, 1, 1)


class SparseRow(dict[int, float]):
    """One row of a sparse matrix, in which an absent index means 0."""

    __slots__ = ()


@dataclass(frozen=True)
class Columns:
    """Rows that are held by column."""

    columns: tuple[Column, ...]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> "Columns":
        parts = [column_part(column, rows) for column in self.columns]
        return Columns(tuple(parts), len(range(self.count)[rows]))

    def row(self, index: int) -> list[Any]:
        return [_cell(column, index) for column in self.columns]


@dataclass(frozen=True)
class SparseRows:
    """As `Sparse`, but slices share the cells, so `starts` need not begin at 0."""

    starts: NDArray[np.int64]
    indices: NDArray[np.int64]
    values: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice) -> "SparseRows":
        start, stop, _ = rows.indices(len(self))
        return SparseRows(self.starts[start : max(start, stop) + 1], self.indices, self.values)

    def row(self, index: int) -> SparseRow:
        cells = slice(self.starts[index], self.starts[index + 1])
        return SparseRow(
            zip(self.indices[cells].tolist(), self.values[cells].tolist(), strict=True)
        )


class Batch(NamedTuple):
    """`rows` is a list of single rows, or else holds them together. `names` may name the columns
    of a 2-D array or of `Columns`."""

    names: tuple[Hashable, ...] | None
    rows: NDArray[Any] | Columns | SparseRows | list[Any]

    def part(self, start: int, stop: int) -> "Batch":
        return Batch(self.names, self.rows[start:stop])

    def row(self, index: int) -> Any:
        """Give one row in the form that `as_row` gives."""
        rows = self.rows
        x: Any = rows.row(index) if isinstance(rows, Columns | SparseRows) else rows[index]
        if self.names is None:
            return as_row(x)
        return TableRow(zip(self.names, x if isinstance(x, list) else x.tolist(), strict=True))


def _cell(column: Column, row: int) -> Any:
    if isinstance(column, Texts):
        return None if column.codes[row] < 0 else column.values[column.codes[row]]
    if not isinstance(column, Times):
        return column.item(row)
    stamp = Timestamp(column.seconds[row])
    if column.offsets is not None:
        stamp.offset = float(column.offsets[row])
    return stamp


def as_number(value: Any, name: Hashable) -> float:
    """Convert a value that is not text. Times become seconds; a time without a zone is UTC."""
    # By name, so that pandas need not be imported. Its NaT would pass for a datetime.
    if value is None or type(value).__name__ in ("MaskedConstant", "NAType", "NaTType"):
        return math.nan
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(seconds(np.asarray(value)))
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
        f"feature {name!r} must be a number, a str, a time, None or, in a row with names, a list "
        f"or a dict; not {type(value).__name__}"
    )


def as_row(x: Any) -> Any:
    """Give a dict, a TableRow, a SparseRow, a list or a 1-D float64 array."""
    if hasattr(x, "tocsr"):
        if x.ndim == 2 and x.shape[0] != 1:
            raise ValueError(f"a row must be 1-D, not a sparse matrix of shape {x.shape}")
        return _sparse_rows(x.reshape(1, -1)).row(0)
    if isinstance(x, Mapping):
        return x if type(x) in (dict, TableRow, SparseRow) else dict(x)
    if isinstance(x, np.void) and x.dtype.names:
        return TableRow((name, x[name]) for name in x.dtype.names)
    if isinstance(x, Sequence) and not isinstance(x, str | bytes):
        return list(x)
    if not hasattr(x, "__array__"):
        raise TypeError(f"a row must be an array, a sequence or a dict, not {type(x).__name__}")
    values = _plain_array(x)
    if values.ndim != 1:
        raise ValueError(f"a row must be 1-D, not of shape {values.shape}")
    cells = list(values) if values.dtype.kind == "M" else None
    if hasattr(x, "index") and (names := _names(x.index)):  # a pandas Series
        return TableRow(zip(names, cells or values.tolist(), strict=True))
    return values.astype(np.float64) if fits_float(values) else cells or values.tolist()


def as_batch(X: Any) -> Batch:
    """Accept a 2-D array, a sparse matrix, a Table, a frame, or an iterable of rows."""
    if isinstance(X, Batch):
        return X
    if isinstance(X, Sparse):
        return Batch(None, SparseRows(*X))
    if hasattr(X, "tocsr") and not hasattr(X, "columns"):
        return Batch(None, _sparse_rows(X))
    names = None
    if isinstance(X, Table):
        if X.columns:
            return _by_column(X.names, X.columns)
        names, X = _names(X.names), X.values
    elif hasattr(X, "columns"):
        names = _names(X.column_names if hasattr(X, "column_names") else X.columns)
        is_known_frame = any(hasattr(X, name) for name in ("iter_rows", "column_names", "iloc"))
        if is_known_frame and len(X.columns) and not _is_one_block(X):
            return _by_column(names, frame_columns(X))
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
    if names is not None and len(names) != values.shape[1]:
        raise ValueError(f"X has {values.shape[1]:,} columns, but {len(names):,} names")
    if fits_float(values) or not values.shape[1]:
        return Batch(names, values)
    return _by_column(names, [numpy_column(column) for column in values.T])


def _is_one_block(frame: Any) -> bool:
    """A pandas frame of floats becomes an array at once, however many columns it has."""
    return hasattr(frame, "iloc") and set(frame.dtypes) <= {np.dtype("f8"), np.dtype("f4")}


def _by_column(names: Iterable[Hashable] | None, columns: Sequence[Column]) -> Batch:
    names = None if names is None else _names(names)
    if names is not None and len(names) != len(columns):
        raise ValueError(f"X has {len(columns):,} columns, but {len(names):,} names")
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    if len(arrays) == len(columns) and all(map(fits_float, arrays)):
        return Batch(names, np.array(arrays, np.float64).T)
    first = columns[0]
    return Batch(
        names, Columns(tuple(columns), len(first[0] if isinstance(first, tuple) else first))
    )


def _sparse_rows(matrix: Any) -> SparseRows:
    if matrix.ndim != 2 or matrix.dtype.kind not in NUMERIC_KINDS:
        raise ValueError(
            f"a sparse X must be 2-D and real, not {matrix.dtype} of shape {matrix.shape}"
        )
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return SparseRows(
        np.asarray(rows.indptr, np.int64),
        np.asarray(rows.indices, np.int64),
        np.asarray(rows.data, np.float64),
    )


def as_labels(y: Any, rows: int) -> NDArray[Any]:
    """Give a 1-D array with one label a row. The labels themselves are checked by the model."""
    if hasattr(y, "__array__"):
        labels = np.asarray(y)
        if _is_masked(y):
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


def as_targets(y: NDArray[Any]) -> NDArray[np.float64]:
    """Check a regressor's targets."""
    if y.dtype.kind not in NUMERIC_KINDS:
        for target in y.tolist():
            if target is None:
                raise ValueError("a target is missing (None)")
            if not isinstance(target, Number | np.bool_) or isinstance(target, complex):
                raise TypeError(f"a target must be a number, not {type(target).__name__}")
        y = np.array([as_number(target, "target") for target in y.tolist()])
    targets = np.ascontiguousarray(y, np.float64)
    wild = targets[~(np.abs(targets) <= MAX_TARGET)]
    if len(wild):
        raise ValueError(
            f"a target must be a finite number within {MAX_TARGET:g} of 0, not {wild[0]}"
        )
    return targets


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
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"two columns are called {twice!r}")
    return None if names == tuple(range(len(names))) else names


def _is_masked(source: Any) -> bool:
    """NumPy loads `numpy.ma` on first use, which would hold up one call by many milliseconds."""
    return "numpy.ma" in sys.modules and np.ma.is_masked(source)


def _plain_array(source: Any) -> NDArray[Any]:
    values = np.asarray(source)
    masked = _is_masked(source)
    if values.dtype.kind == "m" or (masked and values.dtype.kind == "M"):
        values = seconds(values)
    return np.where(source.mask, np.nan, values.astype(object)) if masked else values
