"""A study's rows as arrays: a whole stream, or the paper's slice of Harries's Electricity data."""

from http.client import HTTPException
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import streams
from pydynnn._rows import Stream
from pydynnn._table import Table

_OPENML_ID = 151
_ROWS = 27_552
_COLUMNS = ("date", "day", "period", "nswprice", "nswdemand", "vicprice", "vicdemand", "transfer")
# The label is derived from nswprice, and the date is not a cause.
_INPUTS = [index for index, name in enumerate(_COLUMNS) if name not in ("date", "nswprice")]


class Unavailable(OSError):
    """No file was named, and the download failed."""


def whole_stream(stream: Stream) -> tuple[NDArray[Any], NDArray[Any]]:
    """Read all of a stream's rows and labels into memory."""
    chunks = [(X.values if isinstance(X, Table) else X, y) for X, y in stream.chunks()]
    if not chunks:
        raise ValueError("the stream has no rows")
    rows, labels = zip(*chunks, strict=True)
    return np.concatenate(rows), np.concatenate(labels)


def electricity_rows(
    path: str | PathLike[str] | None, *, tuning: bool
) -> tuple[NDArray[Any], NDArray[Any], str]:
    """Return the inputs, the labels and their origin, in time order.

    A fixed random fifth of the rows is for tuning, and the rest for the study.
    """
    if path is None:
        X, y = _download()
        origin = f"OpenML data set {_OPENML_ID}"
    else:
        X, y = whole_stream(streams.read(path))
        origin = Path(path).name
    if X.shape[1] != len(_COLUMNS) or len(X) < _ROWS:
        raise ValueError(
            f"{origin} is not the Electricity data: expected at least {_ROWS:,} rows of "
            f"{', '.join(_COLUMNS)} and the class"
        )
    for_tuning = np.random.default_rng(0).permutation(_ROWS) < _ROWS // 5
    chosen = for_tuning if tuning else ~for_tuning
    return X[-_ROWS:, _INPUTS][chosen], y[-_ROWS:][chosen], origin


def _download() -> tuple[NDArray[Any], NDArray[Any]]:
    try:
        from sklearn.datasets import fetch_openml
    except ImportError as error:
        raise Unavailable(
            "no Electricity file was named, and downloading it needs pydynnn's sklearn extra"
        ) from error
    try:
        return fetch_openml(
            data_id=_OPENML_ID, return_X_y=True, as_frame=False, parser="liac-arff", n_retries=1
        )
    except (OSError, ValueError, HTTPException) as error:
        raise Unavailable(
            f"no Electricity file was named, and OpenML could not supply it ({error})"
        ) from error
