"""A finite stream as two arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Stream
from pydynnn._table import Table


def whole_stream(stream: Stream) -> tuple[NDArray[Any], NDArray[Any]]:
    """Read all of a stream's rows and labels into memory."""
    chunks = [(X.values if isinstance(X, Table) else X, y) for X, y in stream.chunks()]
    if not chunks:
        raise ValueError("the stream has no rows")
    rows, labels = zip(*chunks, strict=True)
    return np.concatenate(rows), np.concatenate(labels)
