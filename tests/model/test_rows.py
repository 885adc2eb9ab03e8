"""Whatever holds the rows, the model is the same."""

import datetime
import decimal
import enum
import types

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pydynnn as dn
from pydynnn._inputs import TableRow, as_number
from tests.contract.rows import messy, numeric, state

X = np.random.default_rng(0).integers(0, 100, (200, 3)).astype(float)
Y = (X[:, 0] > X[:, 1]).astype(int)
NAMES = ["c", "a", "b"]


def learned(rows, labels=Y):
    return dn.StreamClassifier().partial_fit(rows, labels)


def one_by_one(rows, labels=Y):
    model = dn.StreamClassifier()
    for x, y in zip(rows, labels, strict=True):
        model.learn_one(x, y)
    return model


def unaligned(values):
    memory = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    memory[:] = values
    return memory


@pytest.mark.parametrize(
    "rows",
    [
        *(X.astype(dtype) for dtype in ("f2", "f4", ">f4", ">f8", "g", "i1", ">u4", "i8", "O")),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1, ::-1].copy()[::-1, ::-1],
        unaligned(X),
        np.ma.array(X),
        X.tolist(),
        [tuple(map(decimal.Decimal, x)) for x in X],
    ],
    ids=range(16),
)
def test_arrays_of_any_type_stride_or_byte_order(rows):
    assert state(learned(rows)) == state(one_by_one(rows)) == state(learned(X))


def test_key_order_never_matters():
    rows, labels = zip(*messy(300), strict=True)
    backwards = [types.MappingProxyType(dict(reversed(x.items()))) for x in rows]
    assert state(one_by_one(backwards, labels)) == state(one_by_one(rows, labels))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.float32("nan")], ids=repr)
def test_every_gap_equals_an_absent_key(gap):
    absent = [{"a": x[0]} | ({"b": x[1]} if i % 3 else {}) for i, x in enumerate(X)]
    assert state(learned([{"b": gap, "never": gap} | x for x in absent])) == state(learned(absent))


def test_a_masked_value_is_missing():
    masked = np.ma.masked_greater(X, 90)
    assert (
        state(learned(masked)) == state(one_by_one(masked)) == state(learned(masked.filled(np.nan)))
    )


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_equal_arrays_and_are_matched_by_name(library):
    values = X + 0.5  # an id's token depends on its column's name
    frame = library.DataFrame(dict(zip(NAMES, values.T, strict=True)))
    model, expected = learned(frame), learned(values).predict_proba(values)
    assert model.feature_names_ == tuple(NAMES)
    dicts = [dict(zip(NAMES, x, strict=True)) for x in values]
    for rows in (frame, frame[sorted(NAMES)], values, dicts):
        np.testing.assert_array_equal(model.predict_proba(rows), expected)
    np.testing.assert_array_equal(learned(values).predict_proba(frame), expected)


def test_frames_with_text_times_and_gaps_equal_their_rows():
    start = datetime.datetime(2024, 1, 1)
    columns = {
        "colour": ["red", "blue", None, "grey"] * 50,
        "count": [None, 1, 2, 3] * 50,
        "flag": [True, False] * 100,
        "time": [start + datetime.timedelta(hours=hour) for hour in range(200)],
    }
    frame = pd.DataFrame(columns).astype({"colour": "category", "count": "Int64"})
    expected = learned(frame)
    assert state(learned(pl.DataFrame(columns))) == state(expected)
    assert state(one_by_one(row for _, row in frame.iterrows())) == state(expected)
    answer = expected.predict_proba_one({"time": start})
    for time in (start.date(), np.datetime64(start, "ns"), pd.Timestamp(start), start.isoformat()):
        assert expected.predict_proba_one({"time": time}) == answer


def test_rows_that_cannot_be_matched_are_refused():
    model = learned(pd.DataFrame(X, columns=NAMES))
    with pytest.raises(ValueError, match="no column is a feature"):
        model.predict(pd.DataFrame(X, columns=["x", "y", "z"]))
    with pytest.raises(ValueError, match="two columns are called 'a'"):
        model.predict(pd.DataFrame(X, columns=["a", "b", "a"]))
    with pytest.raises(TypeError, match="learned from dicts"):
        learned([{"a": 1, "b": 2}], [0]).predict_one([1, 2])
    with pytest.raises(TypeError, match="name must be"):
        model.learn_one({frozenset(): 1}, 0)


def test_any_number_of_distinct_texts_takes_bounded_indicator_columns():
    rows = [{"id": f"user {i}" * (1 + 50 * (i == 3))} for i in range(5000)]
    model = dn.DDD().partial_fit(rows, [0] * 5000)
    columns = model._tables()[0].columns
    assert len(columns) <= 128
    assert b"user " not in model.to_bytes()


def test_numbers_and_tuples_can_name_features(tmp_path):
    names = (400.5, 7, ("a", 1))
    learned([TableRow(zip(names, x, strict=True)) for x in X]).save(tmp_path / "model")
    assert dn.load(tmp_path / "model").feature_names_ == names


def test_a_signal_handler_can_save_a_model_in_mid_call():
    model, saved = learned(X), []

    class Interrupted(decimal.Decimal):
        def __float__(self):
            saved.append((model.counters["seen"], state(model)))
            return 1.0

    model.learn_one([Interrupted(), 1, 2], 0)
    assert saved == [(len(X), state(learned(X)))]


class Colour(enum.StrEnum):
    RED = "red"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (3, 3),
        (True, True),
        ("1", "1"),
        (2.0, 2.0),
        (2**70, 2**70),
        ("\ud800\0", "\ud800\0"),
        (np.int8(3), 3),
        (np.True_, True),
        (np.str_("a"), "a"),
        (Colour.RED, "red"),
    ],
    ids=ascii,
)
def test_labels_come_back_with_their_type(given, expected, tmp_path):
    learned(X[:1], [given]).save(tmp_path / "model")
    model = dn.load(tmp_path / "model")
    for label in (
        model.predict_one(X[0]),
        *model.predict(X[:1]).tolist(),
        *model.classes_.tolist(),
    ):
        assert (label, type(label)) == (expected, type(expected))


def test_whole_floats_are_the_same_classes_as_ints():
    model = learned(X[:4], [1, 0.0, 1.0, np.float32(0)])
    assert state(model) == state(learned(X[:4], [1, 0, 1, 0]))


def test_a_value_may_call_the_model_while_it_is_read():
    model = learned(X)

    class Nosy(decimal.Decimal):
        def __float__(self):
            model.learn_one(X[0], 0)
            return 0.5

    assert model.predict_proba_one([Nosy(), 1, 2]) == model.predict_proba_one([0.5, 1, 2])


def test_an_empty_batch_is_no_change():
    model = learned(*numeric(20))
    before = state(model)
    assert model.partial_fit([], []).predict_proba(np.zeros((0, 4))).shape == (0, 2)
    assert state(model) == before


def test_a_time_of_day_counts_as_seconds_since_midnight():
    assert as_number(datetime.time(1, 2, 3), "at") == 3723


def test_a_running_model_goes_on_without_columns_that_pass_its_budget():
    values = np.random.default_rng(0).normal(size=(600, 60))
    rows = [dict(enumerate(x[: 4 if i < 300 else 60])) for i, x in enumerate(values.tolist())]
    labels = (values[:, 0] > 0).tolist()
    one, many = (
        dn.StreamClassifier(max_bytes=256_000).partial_fit(rows[:300], labels[:300])
        for _ in range(2)
    )
    with pytest.warns(UserWarning, match="new features such as 4,") as warned:
        said = [
            (one.predict_one(x), one.learn_one(x, y))[0]
            for x, y in zip(rows[300:], labels[300:], strict=True)
        ]
    assert len(warned) == 1
    assert np.mean(np.equal(said, labels[300:])) > 0.9
    with pytest.warns(UserWarning, match="no room"):
        many.partial_fit(rows[300:], labels[300:])
    assert many.to_bytes() == one.to_bytes()
    assert len(one.to_bytes()) < 256_000
