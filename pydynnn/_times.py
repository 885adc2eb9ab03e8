"""Columns of times, in any form, as seconds."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import read_times
from pydynnn._columns import Texts, Times, as_column


class Seconds(NamedTuple):
    """Times since 1970, with NaN for missing, and how they were written."""

    values: NDArray[np.float64]
    kind: Literal["number", "naive", "zoned"]


def as_seconds(times: Any, name: str) -> Seconds:
    """Convert time stamps of any library, ISO text or numbers, by the rule for a call's `time=`."""
    if not isinstance(times, Iterable):
        raise TypeError(f"{name} must be a column's name or an array of times, not {times!r}")
    column = as_column(times)
    if isinstance(column, Times):
        return Seconds(column.seconds, "naive" if column.offsets is None else "zoned")
    if isinstance(column, Texts):
        used, codes = np.unique(column.codes, return_inverse=True)
        distinct = as_seconds([column.values[code] if code >= 0 else None for code in used], name)
        return Seconds(distinct.values[codes], distinct.kind)
    if column.ndim != 1:
        raise ValueError(f"{name} must be 1-D, not of shape {column.shape}")
    if column.dtype.kind in "iuf":
        return Seconds(column.astype(np.float64), "number")
    seconds, kinds = read_times(column, name)
    if {"naive", "zoned"} <= kinds:
        raise ValueError(f"{name} mixes times that have a zone with times that have none")
    return Seconds(seconds, max(kinds, key=("number", "naive", "zoned").index, default="number"))
