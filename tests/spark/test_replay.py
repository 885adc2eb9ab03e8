"""`replay` and `to_bytes`, on which Spark rests, against calls for one row."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import pydynnn as dn
from tests.spark.events import changed, orders

ROLES = {"key": "id", "time": "time", "label": "label"}


def one_by_one(model, events):
    answers, errors = {}, {}
    observe = getattr(model, "observe_proba", model.observe)
    for position, event in enumerate(events.to_pylist()):
        key, time, label = map(event.pop, ROLES.values())
        try:
            if label is None:
                answers[position] = observe(event, key, time=time)
            else:
                model.reveal(key, label, time=time)
        except (TypeError, ValueError) as error:
            errors[position] = str(error)
    return answers, errors


def by_position(result):
    if not result.classes:
        return dict(zip(result.positions, result.predictions, strict=True))
    return {
        position: {label: p for label, p in zip(result.classes, row, strict=True) if p == p}
        for position, row in zip(result.positions, result.probabilities, strict=True)
        if position not in result.errors
    }


@pytest.mark.parametrize("frame", [pa.table, pl.from_arrow], ids=["arrow", "polars"])
@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (dn.StreamClassifier(), "zbcade"),
        (dn.StreamClassifier(timeout=3600, default_label=False), (False, True)),
        (dn.StreamRegressor(), (0.5, 2.0, 7.0)),
        (dn.DDD(), (0, 1)),
    ],
    ids=["classes", "timeout", "regressor", "ddd"],
)
def test_it_equals_a_loop(model, labels, frame):
    events = orders(700, labels).drop_columns("tenant")
    looped, replayed = model.clone(), model.clone()
    expected, _ = one_by_one(looped, events)
    result = replayed.replay(frame(events), **ROLES)
    assert (by_position(result), result.errors) == (expected, {})
    assert replayed.counters == looped.counters
    if result.classes:
        assert result.predictions[-1] == result.classes[np.argmax(result.probabilities[-1])]


def test_pandas_marks_a_row_by_nan():
    events = orders(200, (0, 1), key=int).select(["id", "time", "label", "price", "shop"])
    result = dn.StreamClassifier().replay(events.to_pandas(), **ROLES)
    assert by_position(result) == one_by_one(dn.StreamClassifier(), events)[0]


def test_a_refused_event_is_reported_and_changes_nothing():
    events = orders(700, (0.0, 1.0)).drop_columns("tenant")
    is_row = events["label"].is_null().to_numpy()
    rows, labels = np.flatnonzero(is_row), np.flatnonzero(~is_row)
    events = changed(events, rows[3], id=None)
    events = changed(events, rows[100], tags=[f"tag {number}" for number in range(200_000)])
    events = changed(events, labels[50], label=0.5)
    expected, errors = one_by_one(dn.StreamClassifier(), events)
    result = dn.StreamClassifier().replay(events, **ROLES)
    assert set(errors) == {rows[3], rows[100], labels[50]}
    assert (by_position(result), result.errors) == (expected, errors)
    assert result.predictions[3] is None


def test_no_events_and_absent_columns():
    events = orders(5)
    assert len(dn.StreamClassifier().replay(events.slice(0, 0), **ROLES).predictions) == 0
    with pytest.raises(ValueError, match="no column 'outcome'"):
        dn.StreamClassifier().replay(events, key="id", label="outcome")


def test_bytes_are_what_a_file_holds(tmp_path):
    model = dn.StreamClassifier()
    model.replay(orders(100), **ROLES)
    for options in ({}, {"waiting": False, "metadata": {"offset": 3}}):
        model.save(tmp_path / "model", **options)
        content = model.to_bytes(**options)
        assert content == (tmp_path / "model").read_bytes()
        assert dn.from_bytes(bytearray(content)).to_bytes() == content
    with pytest.raises(ValueError, match="cut short"):
        dn.from_bytes(content[:-1])
    with pytest.raises(TypeError, match="must be bytes"):
        dn.from_bytes(5)
