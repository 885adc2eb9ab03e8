"""A frame of rows and labels through a model, for `Model.replay`."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn._columns import as_column
from pydynnn._extras import needed_for
from pydynnn._inputs import checked_names
from pydynnn._table import Table
from pydynnn._times import as_seconds

if TYPE_CHECKING:
    from pydynnn.models.base import Model


class Answers(NamedTuple):
    """What `Model.replay` gives.

    Attributes
    ----------
    positions : array of int
        Where in the events each row is. The next two have one entry for each.
    predictions : array
        A classifier's labels, or None; a regressor's numbers, or NaN for a refused row.
    probabilities : 2-D array
        A column for each of `classes`, with NaN for a class that was not yet known.
    classes : list
        Sorted; empty for a regressor.
    errors : dict
        Why each refused event, row or label, was refused, by its position.
    """

    positions: NDArray[np.intp]
    predictions: NDArray[Any]
    probabilities: NDArray[np.float64]
    classes: list[Any]
    errors: dict[int, str]


def replay(model: "Model", events: Any, key: str, time: str | None, label: str) -> Answers:
    with needed_for("replay"):
        import pyarrow as pa

    if not isinstance(model, _core.ClassifierCalls | _core.RegressorCalls):
        raise TypeError(f"replay is for classifiers and regressors, not {type(model).__name__}")
    if hasattr(events, "iloc"):
        events = pa.Table.from_pandas(events, preserve_index=False)
    elif not isinstance(events, pa.Table):
        events = pa.table(events.to_arrow() if hasattr(events, "to_arrow") else events)
    roles = [name for name in (key, time, label) if name is not None]
    if absent := [name for name in roles if name not in events.column_names]:
        raise ValueError(f"the events have no column {absent[0]!r}")
    is_row = events[label].is_null(nan_is_null=True).to_numpy()
    positions, labels = np.flatnonzero(is_row), np.full(len(events), None)
    labels[~is_row] = _values(events[label].filter(~is_row))
    # Labels come with null features, which must not change the types of the rows' columns.
    features = events.drop_columns(roles).take(positions)
    columns = (c.to_numpy() if _is_plain(c) else as_column(c) for c in features.columns)
    rows = Table.of_columns(checked_names(features.column_names), columns, len(positions))
    times = None if time is None else as_seconds(events[time], "time")
    run = _core.EventRun(model, rows, _values(events[key]).tolist(), labels.tolist(), times)

    if isinstance(model, _core.RegressorCalls):
        return Answers(positions, run.values, run.scores, [], run.errors)
    classes, scores = run.labels.values, run.scores[:, run.labels.order]
    predictions = np.array([*classes, None], object)[run.predictions]
    return Answers(positions, predictions, scores, sorted(classes), run.errors)


def _is_plain(column: Any) -> bool:
    """NumPy takes such a column exactly, and far sooner than `as_column` would."""
    return not column.null_count and str(column.type).startswith(("int", "double", "bool"))


def _values(column: Any) -> NDArray[Any]:
    return column.to_numpy() if _is_plain(column) else np.fromiter(column.to_pylist(), object)
