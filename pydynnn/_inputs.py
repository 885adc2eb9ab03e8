"""Bringing the many kinds of single rows, labels and weights down to the few that we read."""

import dataclasses
import datetime
import sys
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import as_number as as_number
from pydynnn._binding.values import as_target, numpy_seconds

MAX_WEIGHT = 1e6
MAX_TARGET = 1e37

_EXACT_IN_FLOAT = 2**53
_UNNAMED_INDEX = "time"


class TableRow(dict[Hashable, Any]):
    """One row of a table. Unlike a plain dict's, its order counts, so that a model fed row by row
    lays out its columns as one fed the whole table does."""

    __slots__ = ()


class TimedRow(TableRow):
    """A row whose last value is from a frame's time index."""

    __slots__ = ()


class SparseRow(dict[int, float]):
    """One row of a sparse matrix, in which an absent index means 0."""

    __slots__ = ()


def fits_float(values: Any) -> bool:
    """Whether this is an array of numbers that can go through float64. Two long ids must not
    become one."""
    if not isinstance(values, np.ndarray):
        return False
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8 or not values.size:
        return values.dtype.kind in "biuf"
    return bool(values.min() > -_EXACT_IN_FLOAT and values.max() < _EXACT_IN_FLOAT)


def named_values(x: Any) -> Mapping[Any, Any] | None:
    """Give the fields of a mapping, a named tuple, a dataclass or a database's row, or None."""
    if isinstance(x, Mapping):
        return x
    if dataclasses.is_dataclass(x) and not isinstance(x, type):
        return {field.name: getattr(x, field.name) for field in dataclasses.fields(x)}
    if isinstance(x, np.void):
        names = x.dtype.names
    elif hasattr(x, "cursor_description"):  # ODBC
        names = tuple(column[0] for column in x.cursor_description)
    elif hasattr(x, "__array__"):
        return None
    else:  # named tuples and SQLAlchemy; Spark; sqlite3 and asyncpg
        names = getattr(x, "_fields", None) or getattr(x, "__fields__", None)
        names = tuple(x.keys()) if names is None and hasattr(x, "keys") else names
    if not isinstance(names, tuple | list):
        return None
    checked_names(names)
    return dict(zip(names, x, strict=True))


def time_index(index: Any, columns: Collection[Hashable]) -> tuple[Hashable, Any] | None:
    """Give the name and the times of a pandas index, or of its first level that holds times."""
    for level in map(index.get_level_values, range(index.nlevels)):
        level = level.to_timestamp() if hasattr(level, "to_timestamp") else level
        name = _UNNAMED_INDEX if level.name is None else level.name
        if level.dtype.kind == "M":
            return None if name in columns else (name, level)
    return None


def _with_index(row: Mapping[Hashable, Any], index: Any) -> TableRow:
    """Add a pandas row's index if that is a time, as it is added to a whole frame."""
    for level in index if type(index) is tuple else [index]:
        level = level.to_timestamp() if hasattr(level, "to_timestamp") else level
        if isinstance(level, datetime.datetime) and _UNNAMED_INDEX not in row:
            return TimedRow({**row, _UNNAMED_INDEX: level})
    return TableRow(row)


def as_row(x: Any) -> Any:
    """Give a dict, a TableRow, a SparseRow, a list or a 1-D float64 array."""
    if isinstance(x, Mapping):
        return x if type(x) in (dict, TableRow, TimedRow, SparseRow) else dict(x)
    if type(x) in (list, tuple):
        return list(x)
    if type(x) is not np.ndarray and (named := named_values(x)) is not None:
        row = dict(named)
        index = row.pop("Index", None) if type(x).__name__ == "Pandas" else None  # of itertuples
        return _with_index(row, index)
    if hasattr(x, "tocsr"):
        if (x.ndim == 2 and x.shape[0] != 1) or x.dtype.kind not in "biuf":
            raise ValueError(f"a row must be 1-D and real, not a sparse matrix of shape {x.shape}")
        cells = x.reshape(1, -1).tocsr(copy=True)
        cells.sum_duplicates()
        return SparseRow(zip(cells.indices.tolist(), cells.data.tolist(), strict=True))
    if isinstance(x, Sequence) and not isinstance(x, str | bytes):
        return list(x)
    if not hasattr(x, "__array__"):
        raise TypeError(f"a row must be an array, a sequence or a dict, not {type(x).__name__}")
    values = plain_array(x)
    if values.ndim != 1:
        raise ValueError(f"a row must be 1-D, not of shape {values.shape}")
    cells = list(values) if values.dtype.kind == "M" else None
    if hasattr(x, "index") and (names := checked_names(x.index)):  # a pandas Series
        return _with_index(dict(zip(names, cells or values.tolist(), strict=True)), x.name)
    return values.astype(np.float64) if fits_float(values) else cells or values.tolist()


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


def plain_items(values: NDArray[Any]) -> Iterator[Any]:
    """Give an array's items as Python's own types, without a list of them all."""
    return chain.from_iterable(values[i : i + 4096].tolist() for i in range(0, len(values), 4096))


def as_targets(y: NDArray[Any]) -> NDArray[np.float64]:
    """Check a regressor's targets."""
    if y.dtype.kind in "biuf" and np.all(np.abs(y, dtype=np.float64) <= MAX_TARGET):
        return np.ascontiguousarray(y, np.float64)
    return np.array(list(map(as_target, y.tolist())), np.float64)


def as_weights(sample_weight: Any, rows: int) -> NDArray[np.float32]:
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows:,} rows, but sample_weight has shape {weights.shape}")
    if not np.all((weights >= 0) & (weights <= MAX_WEIGHT)):
        raise ValueError(f"every sample_weight must be from 0 to {MAX_WEIGHT:g}")
    return weights.astype(np.float32)


def checked_names(columns: Iterable[Hashable]) -> tuple[Hashable, ...] | None:
    """Give None for columns that are merely numbered in order."""
    names = tuple(columns)
    if len(set(names)) != len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"two columns are called {twice!r}")
    return None if names == tuple(range(len(names))) else names


def _is_masked(source: Any) -> bool:
    """NumPy loads `numpy.ma` on first use, which would hold up one call by many milliseconds."""
    return "numpy.ma" in sys.modules and np.ma.is_masked(source)


def plain_array(source: Any) -> NDArray[Any]:
    values = np.asarray(source)
    masked = _is_masked(source)
    if values.dtype.kind == "m" or (masked and values.dtype.kind == "M"):
        values = numpy_seconds(values)
    return np.where(source.mask, np.nan, values.astype(object)) if masked else values
