"""One model for each key of a Spark frame, in batch or in Structured Streaming.

Spark's operators with state hand Python one row at a time, which costs far more than a model does.
So a stream's events are packed into one Arrow message for each key before the shuffle, and its
answers travel back the same way.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, tee
from time import time as wall_clock
from typing import Any

import numpy as np

from pydynnn._extras import needed_for

with needed_for("pydynnn.spark"):
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow.ipc import new_stream, open_stream
    from pyspark.sql import DataFrame, functions, types
    from pyspark.sql.pandas.types import to_arrow_schema
    from pyspark.sql.streaming.state import GroupState

from pydynnn._format import MAGIC
from pydynnn._times import as_seconds
from pydynnn.models import Classifier, Model, Regressor, from_bytes

__all__ = ["learn_by_key", "model_from_state"]

PACKED_BYTES = 32 << 20  # of events that a task gathers before it splits them by key
SMALL_KEY_BYTES = 32 << 10  # up to here a key's state is its events, which are smaller than a model
MOST_SECONDS_AHEAD = 86_400  # of Spark's clock, for a time to count; local times may be ahead

_TIME_TYPES = (types.TimestampType, types.TimestampNTZType, types.DateType, types.NumericType)
_KEY_TYPES = (types.IntegralType, types.StringType)
_LABEL_TYPES = (types.NumericType, types.BooleanType, types.StringType)
# Checkpoints hold this, so it must not change. A model's bytes have their own version.
_STATE = "content binary, content_bytes long, due_by_events double, due_by_clock double"


def learn_by_key(
    events: DataFrame,
    model: Model,
    *,
    by: str | Sequence[str],
    key: str,
    time: str,
    label: str,
    name: str = "pydynnn",
) -> DataFrame:
    """Give each value of `by` its own model, which answers its rows and learns from its labels.

    Parameters
    ----------
    events : batch or streaming frame
        An event with a null label is a row, and is observed. One with a label reveals it. Every
        column that is not named below is a feature.
    model : Model
        Each key starts from a copy of it, trained or not.
    by : column name, or a list of them
    key : column name
        Of ints or strs. It joins a label to its row.
    time : column name
        Of time stamps, dates or seconds. Within a batch, events are taken in order of time, then
        of `key`, with a row before its label.
    label : column name
    name : str
        A stream's progress reports hold the counts ``answered`` and ``refused`` under this name.

    Returns
    -------
    DataFrame
        For each row, `by`, `key`, ``prediction``, a classifier's ``probabilities`` and a null
        ``error``. A row or label that is refused has its reason in ``error``, and no prediction.
    """
    by = [by] if isinstance(by, str) else list(by)
    schema = _answer_schema(events.schema, model, by, key, time, label)
    keyed = _KeyedModels(model.to_bytes(), by, key, time, label, to_arrow_schema(schema))
    columns = {c: functions.col("`" + c.replace("`", "``") + "`") for c in events.columns}
    texts = [field.name for field in events.schema if field.dataType == types.StringType()]
    events = events.withColumns({text: functions.make_valid_utf8(columns[text]) for text in texts})
    groups = [columns[column] for column in by]
    if not events.isStreaming:
        return events.groupBy(*groups).applyInArrow(
            lambda table: keyed.answer(from_bytes(keyed.first_model), keyed.ordered(table)), schema
        )

    packed = types.StructType(schema.fields[: len(by)]).add("_events", "binary")
    parts, timers = events.mapInArrow(keyed.pack, packed.add("_clock", "timestamp")), "NoTimeout"
    if model.parameters["timeout"]:
        parts, timers = parts.withWatermark("_clock", "0 seconds"), "EventTimeTimeout"
    answers = (
        parts.where("_clock is null")
        .groupBy(*groups)
        .applyInPandasWithState(keyed.answer_batch, "answers binary", _STATE, "append", timers)
        .mapInArrow(_unpack, schema)
    )
    refused = functions.count("error")
    answered = functions.count("*") - refused
    return answers.observe(name, answered.alias("answered"), refused.alias("refused"))


def model_from_state(state: Sequence[Any], model: Model) -> Model:
    """Give a key's model, from the ``value.groupState`` that Spark's "statestore" source reads and
    the model that the query was given."""
    return _restored(state, model.to_bytes())[0]


def _restored(state: Sequence[Any] | None, first: bytes) -> tuple[Model, list[pa.Table] | None]:
    """Give a key's model, and all its events so far if the state holds those in its place."""
    if state is None:
        return from_bytes(first), []
    content = pa.decompress(state[0], state[1], "zstd", asbytes=True)
    if content.startswith(MAGIC):
        return from_bytes(content), None
    model, events = from_bytes(first), open_stream(content).read_all()
    key, time, label = events.column_names[:3]
    model.replay(events, key=key, time=time, label=label)
    return model, [events]


def _stored(model: Model, events: list[pa.Table]) -> tuple[bytes, int]:
    """Compress all of a key's events, if they are given, few and alike, or else its model."""
    is_alike = events and all(part.schema == events[0].schema for part in events)
    is_small = is_alike and sum(part.nbytes for part in events) <= SMALL_KEY_BYTES
    content = _to_message(pa.concat_tables(events)) if is_small else model.to_bytes()
    return pa.compress(content, "zstd", asbytes=True), len(content)


def _answer_schema(
    schema: types.StructType, model: Model, by: list[str], key: str, time: str, label: str
) -> types.StructType:
    """Refuse now what would otherwise refuse every event."""
    if not isinstance(model, Classifier | Regressor):
        raise TypeError(f"model must be a classifier or regressor, not {type(model).__name__}")
    roles = [*by, key, time, label]
    if not by or len(set(roles)) < len(roles) or not set(roles) <= set(schema.names):
        raise ValueError(f"by, key, time and label must be distinct columns of {schema.names}")
    for column, allowed in ((key, _KEY_TYPES), (time, _TIME_TYPES), (label, _LABEL_TYPES)):
        if not isinstance(schema[column].dataType, allowed):
            kinds = ", ".join(kind.__name__ for kind in allowed)
            raise TypeError(f"{column!r} is of {schema[column].dataType}, not one of {kinds}")
    for field in schema:
        if field.name not in roles and isinstance(field.dataType, types.MapType | types.BinaryType):
            raise TypeError(f"{field.name!r} is of {field.dataType}: drop it, or make it a struct")

    answers = types.StructType([types.StructField(c, schema[c].dataType) for c in (*by, key)])
    if isinstance(model, Classifier):
        kind = schema[label].dataType
        classes = [*model.classes_.tolist(), model.parameters["default_label"]]
        try:
            pa.array(classes, to_arrow_schema(types.StructType([schema[label]]))[0].type)
        except (pa.ArrowException, OverflowError):
            raise TypeError(f"the model's labels do not fit {label!r}, of {kind}") from None
        answers.add("prediction", kind)
        answers.add("probabilities", types.MapType(kind, types.DoubleType()))
    else:
        answers.add("prediction", "double")
    if len(set(answers.add("error", "string").names)) < len(answers):
        raise ValueError(f"the answers would have two columns of one name: {answers.names}")
    return answers


@dataclass
class _KeyedModels:
    """The work of the executors."""

    first_model: bytes
    by: list[str]
    key: str
    time: str
    label: str
    answers: pa.Schema

    def ordered(self, events: pa.Table) -> pa.Table:
        """Sort one key's events, and put the key, the time and the label first."""
        roles, labels = [self.key, self.time, self.label], events[self.label]
        is_row = labels.is_null(nan_is_null=True)
        order = [events[self.time], events[self.key], pc.invert(is_row), labels]
        places = pc.sort_indices(pa.table(order, list("abcd")), [(c, "ascending") for c in "abcd"])
        others = [name for name in events.column_names if name not in roles]
        return events.select(roles + others).take(places)

    def answer(self, model: Model, events: pa.Table) -> pa.Table:
        features = events.drop_columns(self.by)
        result = model.replay(features, key=self.key, time=self.time, label=self.label)
        refused = np.fromiter(result.errors, np.intp)
        kept, names = ~np.isin(result.positions, refused), events.select([*self.by, self.key])
        kind, answers = self.answers.field("prediction").type, names.take(result.positions[kept])
        answers = answers.append_column("prediction", pa.array(result.predictions[kept], kind))
        if isinstance(model, Classifier):
            probabilities = result.probabilities[kept]
            known = ~np.isnan(probabilities)
            starts = np.append(0, np.cumsum(known.sum(axis=1)))
            classes = pa.array(result.classes, kind).take(np.nonzero(known)[1])
            by_class = pa.MapArray.from_arrays(starts, classes, probabilities[known])
            answers = answers.append_column("probabilities", by_class)
        errors = names.take(refused).append_column("error", pa.array(result.errors.values()))
        return pa.concat_tables([answers, errors], promote_options="default").cast(self.answers)

    def times(self, events: pa.Table, now: float) -> np.ndarray:
        """Give the events' times in order, leaving out those that cannot be right."""
        seconds = as_seconds(events[self.time], "time").values
        return np.sort(seconds[(seconds >= 0) & (seconds < now + MOST_SECONDS_AHEAD)])

    def pack(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Give a line for each key, and one more whose `_clock` moves Spark's watermark.

        That is the events' lower median time, which no single event can push ahead. The keys'
        lines have no `_clock`, so Spark never drops them as late.
        """
        batches, measured = tee(batches)
        sizes = accumulate(batch.nbytes for batch in measured)
        for _, gathered in groupby(batches, lambda _: next(sizes) // PACKED_BYTES):
            events = pa.Table.from_batches(gathered).combine_chunks()
            places = events.select(self.by).append_column("_events", [np.arange(len(events))])
            groups = places.group_by(self.by, use_threads=False).aggregate([("_events", "list")])
            parts = [_to_message(events.take(each.values)) for each in groups["_events_list"]]
            packed = groups.select(self.by).append_column("_events", pa.array(parts, pa.binary()))
            times = self.times(events, wall_clock())
            median = int(times[(len(times) - 1) // 2] * 1e6) if len(times) > 1 else 0
            clock = pa.table({"_clock": pa.array([median], pa.timestamp("us", "UTC"))})
            yield from pa.concat_tables([packed, clock], promote_options="default").to_batches()

    def answer_batch(
        self, _: Any, frames: Iterable[pd.DataFrame], state: GroupState
    ) -> Iterator[pd.DataFrame]:
        """Answer a key's events, or time out its rows once it is idle.

        A key is idle when both the stream's times and Spark's clock are a time-out past its last
        event. A wrong time, or a backlog after an outage, moves only one of the two.
        """
        now = state.getCurrentProcessingTimeMs() / 1000  # the same if this batch is run again
        due, due_by_clock = state.get[2:] if state.exists else (0.0, np.inf)
        if not state.hasTimedOut:
            parts = [open_stream(part).read_all() for frame in frames for part in frame["_events"]]
            events = self.ordered(pa.concat_tables(parts))
            model, past = _restored(state.getOption, self.first_model)
            times, timeout = self.times(events, now), model.parameters["timeout"] or np.inf
            if now >= due_by_clock and len(times) > 1 and times[0] >= due:
                model.advance(due)  # the key's own events have come before its timer
                past = None  # the events alone no longer give this model
            yield pd.DataFrame({"answers": [_to_message(self.answer(model, events))]})
            due, due_by_clock = np.floor(times + timeout + 1).max(initial=due), now + timeout
            kept = [] if past is None else [*past, events.drop_columns(self.by)]
            state.update((*_stored(model, kept), due, due_by_clock))
        elif now >= due_by_clock:
            model, due_by_clock = _restored(state.get, self.first_model)[0], np.inf
            model.advance(due)
            state.update((*_stored(model, []), due, due_by_clock))
        if due_by_clock < np.inf:
            soonest = state.getCurrentWatermarkMs() / 1000 + due_by_clock - now
            state.setTimeoutTimestamp(int(1000 * max(due, soonest)) + 1)


def _to_message(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue().to_pybytes()


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in filter(len, batches):
        tables = [open_stream(part.as_buffer()).read_all() for part in batch["answers"]]
        yield from pa.concat_tables(tables).combine_chunks().to_batches()
