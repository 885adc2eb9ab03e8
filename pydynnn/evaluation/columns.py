"""Single columns and rows of the containers that users hold, whatever their library."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from pydynnn._columns import Texts, Times, cells_of
from pydynnn._inputs import as_row
from pydynnn._table import Table


def names_of(X: Any) -> list[Hashable] | None:
    """Give the names of a table's columns. A list of rows has none: each row has its own."""
    if isinstance(X, Table):
        return list(X.names or ())
    if hasattr(X, "column_names"):  # Arrow
        return list(X.column_names)
    if hasattr(X, "columns"):
        return list(X.columns)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return list(X.dtype.names)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return list(range(X.shape[1]))
    return None


def column_of(X: Any, name: Hashable, purpose: str) -> Any:
    """Give a column in the container's own type. A row that lacks the key gives None."""
    names = names_of(X)
    if names is None:
        return [row.get(name) for row in _dicts(X, name, purpose)]
    if name not in names:
        shown = ", ".join(map(repr, names[:30]))
        raise ValueError(f"there is no column {name!r} for {purpose}; there are {shown}")
    if isinstance(X, Table):
        return X.column(name)
    return X[:, names.index(name)] if isinstance(X, np.ndarray) and X.ndim == 2 else X[name]


def without(X: Any, name: Hashable) -> Any:
    """Give the container less one column, and leave `X` as it is."""
    names = names_of(X)
    if names is None:
        rows = _dicts(X, name, "label_time")
        return [type(row)(item for item in row.items() if item[0] != name) for row in rows]
    if name not in names:
        return X
    places = [place for place, other in enumerate(names) if other != name]
    others = [names[place] for place in places]
    if isinstance(X, Table):
        return X.without(name)
    if isinstance(X, np.ndarray):
        return X[:, places] if X.ndim == 2 else X[list(map(str, others))]
    return X.drop(columns=[name]) if hasattr(X, "iloc") else X.select(others)


def cells(column: Any) -> list[Any]:
    """Give a column's values as a person would want them in a table."""
    if isinstance(column, Times):
        return iso_times(column.seconds, zoned=column.offsets is not None)
    if isinstance(column, Texts):
        return cells_of(column).tolist()
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return np.datetime_as_string(column).tolist()
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def iso_times(seconds: Any, *, zoned: bool = False) -> list[str]:
    """Spell seconds since 1970 in ISO form, with fractions only where there are any."""
    unit, per_second = ("us", 1e6) if np.any(seconds % 1 > 0) else ("s", 1)
    stamps = np.round(seconds * per_second).astype(f"datetime64[{unit}]")
    texts = np.datetime_as_string(stamps, timezone="UTC" if zoned else "naive").tolist()
    return ["" if text == "NaT" else text for text in texts]


def frame_rows(X: Any, start: int, stop: int) -> list[dict[Hashable, Any]] | None:
    """Give a frame's rows with its own objects, such as datetimes, or None if it is no frame."""
    if hasattr(X, "iloc"):
        return X.iloc[start:stop].to_dict("records") or None
    if hasattr(X, "iter_rows"):
        return X[start:stop].rows(named=True)
    return X[start:stop].to_pylist() if hasattr(X, "column_names") else None


def is_missing(value: Any) -> bool:
    """Say whether a value is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _dicts(X: Any, name: Hashable, purpose: str) -> Iterator[dict[Hashable, Any]]:
    for x in [None] if hasattr(X, "tocsr") else X:
        row = as_row(x) if isinstance(x, Mapping) or hasattr(x, "iloc") else None
        if not isinstance(row, dict):
            raise TypeError(
                f"{purpose} names the column {name!r}, but these rows have no named columns"
            )
        yield row
