"""One model for each key of a Spark frame, in batch or in Structured Streaming.

Spark's operators with state hand Python one row at a time, which costs far more than a model does.
So a stream's events are packed into one Arrow message for each key before the shuffle, and its
answers travel back the same way.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pydynnn._extras import needed_for

with needed_for("pydynnn.spark"):
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyspark.sql import DataFrame, functions, types
    from pyspark.sql.pandas.types import to_arrow_schema
    from pyspark.sql.streaming.state import GroupState

from pydynnn._format import MAGIC
from pydynnn._times import as_seconds
from pydynnn.models import Classifier, Model, Regressor, from_bytes

__all__ = ["learn_by_key", "model_from_state"]

PACKED_BYTES = 32 << 20  # of events that a task gathers before it splits them by key
SMALL_KEY_BYTES = 32 << 10  # up to here a key's state is its events, which are smaller than a model

_TIME_TYPES = (types.TimestampType, types.TimestampNTZType, types.DateType, types.NumericType)
_KEY_TYPES = (types.IntegralType, types.StringType)
_LABEL_TYPES = (types.NumericType, types.BooleanType, types.StringType)
# Checkpoints hold this, so it must not change. A model's bytes have their own version.
_STATE = "content binary, content_bytes long, latest_event double, latest_batch double"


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
    texts = [field.name for field in events.schema if field.dataType == types.StringType()]
    events = events.withColumns({text: functions.make_valid_utf8(_column(text)) for text in texts})
    groups = list(map(_column, by))
    if not events.isStreaming:
        return events.groupBy(*groups).applyInArrow(
            lambda table: keyed.answer(from_bytes(keyed.first_model), keyed.ordered(table)), schema
        )

    packed = types.StructType([schema[column] for column in by]).add("_events", "binary")
    answers = (
        events.mapInArrow(keyed.pack, packed)
        .groupBy(*groups)
        .applyInPandasWithState(keyed.answer_batch, "answers binary", _STATE, "append", "NoTimeout")
        .mapInArrow(_unpack, schema)
    )
    refused = functions.count("error")
    answered = functions.count("*") - refused
    return answers.observe(name, answered.alias("answered"), refused.alias("refused"))


def model_from_state(state: Sequence[Any], model: Model) -> Model:
    """Give a key's model, from the ``value.groupState`` that Spark's "statestore" source reads and
    the model that the query was given."""
    return _restored(state, model.to_bytes())[0]


def _restored(state: Sequence[Any], first_model: bytes) -> tuple[Model, list[pa.Table] | None]:
    """Give a key's model, and all its events so far if the state holds those in its place."""
    content = pa.decompress(state[0], state[1], "zstd", asbytes=True)
    if content.startswith(MAGIC):
        return from_bytes(content), None
    model, events = from_bytes(first_model), _from_message(content)
    key, time, label = events.column_names[:3]
    model.replay(events, key=key, time=time, label=label)
    return model, [events]


def _column(name: str) -> Any:
    return functions.col("`" + name.replace("`", "``") + "`")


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
        answers.add("prediction", kind).add(
            "probabilities", types.MapType(kind, types.DoubleType())
        )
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
        result = model.replay(
            events.drop_columns(self.by), key=self.key, time=self.time, label=self.label
        )
        refused = np.fromiter(result.errors, np.intp)
        kept = ~np.isin(result.positions, refused)
        count, answered = np.count_nonzero(kept), result.positions[kept]
        columns = events.select([*self.by, self.key]).take(np.append(answered, refused)).columns
        kind = self.answers.field("prediction").type
        values = [pa.array(result.predictions[kept], kind)]
        if isinstance(model, Classifier):
            probabilities = result.probabilities[kept]
            known = ~np.isnan(probabilities)
            starts = np.append(0, np.cumsum(known.sum(axis=1)))
            classes = pa.array(result.classes, kind).take(np.nonzero(known)[1])
            values.append(pa.MapArray.from_arrays(starts, classes, probabilities[known]))
        columns += [pa.concat_arrays([v, pa.nulls(len(refused), v.type)]) for v in values]
        reasons = pa.array(result.errors.values(), pa.string())
        columns.append(pa.concat_arrays([pa.nulls(count, pa.string()), reasons]))
        return pa.table(columns, schema=self.answers)

    def pack(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for events in _gathered(batches):
            places = events.select(self.by).append_column("_events", [np.arange(len(events))])
            groups = places.group_by(self.by, use_threads=False).aggregate([("_events", "list")])
            members = groups["_events_list"].combine_chunks()
            events, starts = events.take(members.flatten()), members.offsets.to_pylist()
            parts = [_to_message(events[starts[i] : starts[i + 1]]) for i in range(len(groups))]
            packed = groups.select(self.by).append_column("_events", pa.array(parts, pa.binary()))
            yield from packed.to_batches()

    def answer_batch(
        self, _: Any, frames: Iterable[pd.DataFrame], state: GroupState
    ) -> Iterator[pd.DataFrame]:
        parts = [_from_message(part) for frame in frames for part in frame["_events"]]
        events = self.ordered(pa.concat_tables(parts))
        times = as_seconds(events[self.time], "time").values
        now = state.getCurrentProcessingTimeMs() / 1000  # the same if this batch is run again
        if state.exists:
            model, past = _restored(state.get, self.first_model)
            if _time_out_if_idle(model, state.get[2], np.fmin.reduce(times), now - state.get[3]):
                past = None  # the events alone no longer give this model
        else:
            model, past = from_bytes(self.first_model), []
        answers, events = self.answer(model, events), events.drop_columns(self.by)

        is_alike = past is not None and all(part.schema == events.schema for part in past)
        kept = pa.concat_tables([*(past or ()), events]) if is_alike else None
        is_small = kept is not None and kept.nbytes <= SMALL_KEY_BYTES
        content = _to_message(kept) if is_small else model.to_bytes()
        compressed = pa.compress(content, "zstd", asbytes=True)
        state.update((compressed, len(content), float(np.fmax.reduce(times)), now))
        yield pd.DataFrame({"answers": [_to_message(answers)]})


def _time_out_if_idle(model: Model, before: float, after: float, idle_seconds: float) -> bool:
    """Do the time-outs that fell due in a gap between a key's events, before the next is answered.

    The gap counts only as far as the events' times and Spark's clock agree. So neither a wrong time
    nor a query that was stopped, and now reads a backlog, can time a row out early.
    """
    gap = np.minimum(after - before, idle_seconds)
    if is_idle := gap >= (model.parameters["timeout"] or np.inf):
        with suppress(ValueError):  # a time out of range, which is refused with its event
            model.advance(before + gap)
    return is_idle


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) >= PACKED_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _to_message(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue().to_pybytes()


def _from_message(message: bytes) -> pa.Table:
    return pa.ipc.open_stream(message).read_all()


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        tables = [_from_message(part.as_buffer()) for part in batch["answers"]]
        if tables:
            yield from pa.concat_tables(tables).combine_chunks().to_batches()
