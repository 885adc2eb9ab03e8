"""A value means the same in every form, and at every door."""

import csv
import json
import pickle
import random
import re
import sqlite3
import sys
import unicodedata
from collections import namedtuple
from dataclasses import make_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pydynnn as dn
from pydynnn._binding.values import typed
from pydynnn._table import as_table
from tests.contract.rows import state

LONG = 1541815603606036480
START = datetime(2026, 1, 1)
KINDS = {
    "amount": lambda r: round(r.gauss(0, 50), 2),
    "count": lambda r: r.randrange(5),
    "id": lambda r: 1000 + 37 * r.randrange(30),
    "long id": lambda r: LONG + r.randrange(12),
    "price": lambda r: Decimal(r.randrange(9000)).scaleb(-2),
    "flag": lambda r: r.random() < 0.5,
    "word": lambda r: r.choice(["aB3x", "Ab3X", " padded  ", "cafe\u0301"]),
    "title": lambda r: " ".join(r.sample(["Red", "blue", "\u0218al", "no. 7", "scarf"], 3)),
    "postcode": lambda r: f"{r.randrange(12) * 1700:05}",
    "stamp": lambda r: START + timedelta(minutes=r.randrange(99_999)),
    "day": lambda r: date(2026, 1, r.randint(1, 28)),
    "hour": lambda r: time(r.randrange(24), 20),
    "uuid": lambda r: str(UUID(int=r.randrange(9) << 100)),
    "tags": lambda r: [f"t{r.randrange(9)}" for _ in range(r.randint(1, 3))],
    "int tags": lambda r: [r.randrange(9) for _ in range(r.randint(1, 3))],
    "vector": lambda r: [r.random(), r.random()],
}


def doors(rows, y, folder):
    """Give the same rows in each container and file."""
    names = list(rows[0])
    arrow = pa.Table.from_pylist(rows)
    labelled = [row | {"y": label} for row, label in zip(rows, y, strict=True)]
    pq.write_table(pa.Table.from_pylist(labelled), folder / "t.parquet")
    lines = [json.dumps(row, default=str) for row in labelled]
    (folder / "t.jsonl").write_text("\n".join(lines))
    Named = namedtuple("Named", names)
    found = {
        "dicts": rows,
        "json": [json.loads(json.dumps(row, default=str)) for row in rows],
        "named tuples": [Named(**row) for row in rows],
        "arrow": arrow,
        "record batch": arrow.to_batches()[0],
        "polars": pl.from_arrow(arrow),
        "pandas": arrow.to_pandas(integer_object_nulls=True),
        "pandas on arrow": arrow.to_pandas(types_mapper=pd.ArrowDtype),
    }
    suffixes = ["parquet", "jsonl"]
    if not any(pa.types.is_list(kind) for kind in arrow.schema.types):
        with open(folder / "t.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([[*names, "y"], *(row.values() for row in labelled)])
        found["strs"] = [{k: "" if v is None else str(v) for k, v in x.items()} for x in rows]
        suffixes.append("csv")
    for suffix in suffixes:
        stream = dn.streams.read(folder / f"t.{suffix}")
        [(found[suffix], _)] = stream.chunks()
        found[f"iterated {suffix}"] = [x for x, _ in stream]
    return found


@pytest.mark.parametrize("seed", range(12))
def test_a_model_trained_at_any_door_answers_alike_at_every_other(seed, tmp_path):
    r = random.Random(seed)
    makers = r.sample(list(KINDS.values())[: -3 if seed % 2 else None], 6)
    rows = [
        {f"c{i}": None if row and r.random() < 0.1 else make(r) for i, make in enumerate(makers)}
        for row in range(150)
    ]
    y = [r.randrange(2) for _ in rows]
    found = doors(rows, y, tmp_path)
    kind = dn.DDD if seed % 3 == 2 else dn.StreamClassifier
    expected = kind().partial_fit(rows, y).predict_proba(rows)
    assert len(np.unique(expected[:, 0])) > 100
    for door, X in found.items():
        model = pickle.loads(pickle.dumps(kind().partial_fit(X, y)))
        for other in r.sample(list(found), 3):
            answers = model.predict_proba(found[other])
            np.testing.assert_array_equal(answers, expected, f"trained on {door}, asked {other}")


@pytest.mark.parametrize("library", [pd, pl, pa])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_long_columns_of_strs_equal_their_rows(library, dtype):
    r = random.Random(0)
    words = [r.choice([None, f"w{r.randrange(5000)}", "two words", " x", ""]) for _ in range(2500)]
    frame = pd.DataFrame({"a": words, "b": words[::-1]}, dtype=dtype)
    rows = [{"a": a, "b": b} for a, b in zip(words, words[::-1], strict=True)]
    model = dn.StreamClassifier().partial_fit(rows[:300], [0, 1, 1] * 100)
    X = {pd: lambda f: f, pl: pl.from_pandas, pa: pa.table}[library](frame)
    if library is pa and dtype is object:
        X = X.set_column(0, "a", X["a"].cast(pa.string_view()))
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(rows))


SAME = [
    [17, 17.0, "17", " 17 ", "17.00", "+17", Decimal("17.0"), np.int8(17), np.float32(17), "1.7e1"],
    [3.5, "3.5", Decimal("3.50"), np.float16(3.5), "35e-1"],
    [LONG + 1, str(LONG + 1), f"{LONG + 1}.00", Decimal(LONG + 1), np.uint64(LONG + 1)],
    [LONG + 2],
    [10**50 + 1, str(10**50 + 1), Decimal(10**50 + 1)],
    [10**50 + 2],
    [True, "true", "TRUE", "True", np.True_, 1, 1.0],
    [time(9, 5), "09:05", "9:05:00", timedelta(minutes=545), np.timedelta64(545, "m"), 32700],
    [START, START.date(), "2026-01-01", "2026-01-01 00:00:00 UTC", START.replace(tzinfo=UTC)],
    [UUID(int=2**127), str(UUID(int=2**127))],
    ["caf\u00e9", "cafe\u0301", "caf\u00e9\u00a0 "],
    ["New York", "New\u00a0York"],
    *([text] for text in ["007", "7", "aB3x", "Ab3X", "3.10", "3.1", "12e3", "120e2", "1e999"]),
    [None, "", "  ", "nan", "NULL", Decimal("NaN"), pd.NA],
]


def test_forms_of_one_value_are_one_id_and_other_values_are_not():
    def token_of(value):
        model = dn.StreamClassifier(categorical=["v"])
        model.observe({"v": value}, key=0)
        return model._snapshot()[2]["waiting/tokens"].tobytes()

    tokens = [set(map(token_of, forms)) for forms in SAME]
    assert [len(each) for each in tokens] == [1] * len(SAME)
    assert len(set().union(*tokens)) == len(SAME)


def test_a_whole_id_has_the_hash_of_its_spelling():
    ids = sorted({sign * 10**n + d for n in range(11) for d in (-1, 0) for sign in (1, -1)})
    model = dn.DDD(categorical=["v"]).partial_fit([{"v": i} for i in ids], [0] * len(ids))
    spelled = dn._core.Encoder(False, layout="dict", columns=[("v", str(i)) for i in ids])
    assert model._tables()[0].columns == spelled.columns


def test_a_str_is_a_number_exactly_where_python_reads_one():
    r = random.Random(0)
    for _ in range(5000):
        text = "".join(r.choices("0123456789..ee+-", k=r.randint(1, 6)))
        try:
            expected = float(text)
        except ValueError:
            expected = None
        value = typed(text)
        if expected is None:
            assert value in (text, None)
        elif isinstance(value, str):  # an id such as "007", or "1e999"
            assert text.lstrip("+-")[0] == "0" or np.isinf(expected)
        else:
            assert value == expected


def test_words_fold_as_python_folds_them():
    """Every letter that has another case, in a few long texts."""
    letters = [chr(c) for c in range(sys.maxunicode) if chr(c).lower() != chr(c)]
    model = dn.StreamClassifier()
    model.partial_fit([{"t": " ".join(letters).lower()}, {"t": "other words"}] * 5, [0, 1] * 5)
    capitals = unicodedata.normalize("NFD", " ".join(letters))
    answers = model.predict_proba([{"t": f"x {t}"} for t in (capitals, capitals.lower(), "y")])
    assert answers[0, 0] == answers[1, 0] > answers[2, 0]


def kinds_after(values, **options):
    model = dn.StreamClassifier(**options)
    return model.partial_fit([{"v": v} for v in values], np.arange(len(values)) % 2).feature_kinds_


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([*range(100, 400)] * 2, "number and id"),  # in a cycle, as the series of a panel come
        (["007"], "number and id"),
        ([LONG], "number and id"),
        (range(600), "number"),  # a counter
        ([*range(12)] * 50, "number"),
        ([0.5, *range(100, 400), *range(100, 400)], "number"),
        ([1.5, "NA", "?"], "number"),
        (["a", "NA"], "category"),
        (["unknown", "3.5"], "number and category"),
        (["2026-01-01T10:00"], "time"),
        ([[1, 2], [3.0]], "tags"),
    ],
)
def test_how_a_column_is_read(values, kind):
    assert kinds_after(values) == {"v": kind}


def test_a_list_of_whole_numbers_is_read_as_its_column_was():
    y = [0, 1] * 20
    vectors = dn.StreamClassifier().partial_fit([{"v": [i + 0.5, 0.5]} for i in y], y)
    tags = dn.StreamClassifier().partial_fit([{"v": [7 + i, 20]} for i in y], y)
    for model, known in ((vectors, ["v.0", "v.1"]), (tags, ["v"])):
        forms = [{"v": [kind(8), kind(20)]} for kind in (int, float, str, Decimal)]
        assert len(np.unique(model.predict_proba([*forms, {"v": None}])[:, 0])) == 2
        assert sorted(model.explain_one(forms[0])) == known
        assert list(model.partial_fit(forms, y[:4]).feature_kinds_) == known


def test_integer_ids_are_learned_alike_in_batches_row_by_row_and_across_a_restart():
    rng = np.random.default_rng(0)
    users = rng.integers(300, size=3000)
    X, y = np.c_[users * 7 + 1000, rng.random(3000)], rng.integers(2, size=300)[users]
    whole, stepped = dn.StreamClassifier().partial_fit(X, y), dn.StreamClassifier()
    for i, (x, label) in enumerate(zip(X, y, strict=True)):
        stepped = pickle.loads(pickle.dumps(stepped)) if i < 60 else stepped
        stepped.learn_one(x, label)
    assert state(stepped) == state(whole)
    assert np.mean(whole.predict(X[:500]) == y[:500]) > 0.97


def test_rows_of_many_counts_stay_dense():
    X = np.random.default_rng(0).integers(256, size=(300, 64))
    model = dn.StreamClassifier().partial_fit(X, X[:, 0] % 2)
    assert set(model.feature_kinds_.values()) == {"number"}


AMOUNTS = {
    "counts": lambda rng, shape: rng.poisson(20, shape),
    "ratings": lambda rng, shape: rng.integers(101, size=shape),
    "readings": lambda rng, shape: rng.normal(2000, 300, shape).round(),
    "wandering": lambda rng, shape: rng.normal(0, 0.5, shape).cumsum(axis=0).round(),
    "cents": lambda rng, shape: rng.lognormal(7, 1, shape).round(),
}


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
@pytest.mark.parametrize("amounts", AMOUNTS)
def test_whole_amounts_that_repeat_stay_dense(kind, amounts):
    rng = np.random.default_rng(0)
    X = AMOUNTS[amounts](rng, (6000, 6))
    y = (X - X.mean(axis=0)) @ rng.normal(size=6) / X.std() + rng.normal(size=6000)
    model = kind().partial_fit(X, y if kind is dn.StreamRegressor else y > 0)
    assert set(model.feature_kinds_.values()) == {"number"}


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
@pytest.mark.parametrize("users", [20, 150])
def test_a_few_consecutive_ids_are_told_from_amounts_by_their_labels(kind, users):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(users, size=5000), rng.random(5000)]
    y = rng.integers(2, size=users)[X[:, 0].astype(int)]
    assert kind().partial_fit(X, y).feature_kinds_ == {0: "number and id", 1: "number"}
    assert kind().partial_fit(X, rng.permutation(y)).feature_kinds_[0] == "number"


@pytest.mark.parametrize(("count", "step"), [(40, 3), (300, 1), (20_000, 1)])
def test_scattered_or_many_ids_are_found_before_any_label_and_a_counter_never(count, step):
    model, users = dn.StreamClassifier(), np.random.default_rng(0).integers(count, size=1500) * step
    for key, user in enumerate(users):
        model.observe({"user": user, "order": key}, key)
    assert model.feature_kinds_ == {"order": "number", "user": "number and id"}


def test_ids_never_take_a_model_past_its_budget():
    X = np.random.default_rng(0).integers(100, size=(300, 3))
    budget = 1 << 14
    for _ in range(2):  # the least that holds the columns, and then the classes too
        try:
            dn.StreamClassifier(max_bytes=budget).partial_fit(X + 0.5, X[:, 0] % 2)
        except ValueError as refusal:
            budget = int(re.search(r"at least ([\d_,]+)", str(refusal))[1].replace(",", ""))
    model = dn.StreamClassifier(max_bytes=budget)
    assert model.partial_fit(X, X[:, 0] % 2).counters["learned"] == 300


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.DDD])
def test_a_pandas_category_of_ints_holds_ids_from_its_first_row(kind):
    frame = pd.DataFrame({"shop": pd.Categorical([3, 1, None, 2])})
    assert kind().partial_fit(frame, [0, 1, 0, 1]).feature_kinds_ == {"shop": "number and id"}


@pytest.mark.parametrize("options", [{}, {"categorical": ["v"]}])
def test_a_long_id_that_went_through_a_float_draws_a_warning(options):
    with pytest.warns(UserWarning, match="'v' holds ids.*lost digits"):
        kinds_after([float(LONG)] * 5, **options)


def test_rows_with_fields_keep_their_names():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    fetched = database.execute("select 'x' as b, 1.5 as a").fetchone()
    database.close()
    frame = pd.DataFrame({"b": ["x"], "a": [1.5]})
    record = make_dataclass("Record", "ba")("x", 1.5)
    model = dn.StreamClassifier().partial_fit([{"a": 1.5, "b": "x"}, {"a": 0.5}] * 9, [0, 1] * 9)
    expected = model.predict_proba_one({"a": 1.5, "b": "x"})
    for x in (fetched, record, next(frame.itertuples()), frame.to_records(index=False)[0]):
        assert model.predict_proba_one(x) == expected


@pytest.mark.parametrize("name", [None, "when"])
def test_a_time_index_is_a_column(name):
    index = pd.date_range(START, periods=99, freq="h", name=name)
    frame, y = pd.DataFrame({"a": np.linspace(0, 1, 99)}, index), index.hour > 11
    as_column = frame.assign(**{name or "time": index}).reset_index(drop=True)
    model = pickle.loads(pickle.dumps(dn.StreamClassifier().partial_fit(frame, y)))
    expected = dn.StreamClassifier().partial_fit(as_column, y).predict_proba(as_column)
    for X in (frame, as_column, frame.itertuples(), [row for _, row in frame.iterrows()]):
        np.testing.assert_array_equal(model.predict_proba(X), expected)
    # The frame's array has no index, and each kind of model still takes the other's rows.
    without = model.predict_proba(frame.reset_index(drop=True))
    np.testing.assert_array_equal(model.predict_proba(frame.to_numpy()), without)
    plain = dn.StreamClassifier().partial_fit(frame.to_numpy(), y)
    np.testing.assert_array_equal(plain.predict_proba(frame), plain.predict_proba(frame.to_numpy()))


def test_the_time_in_an_index_of_several_levels_counts():
    index = pd.MultiIndex.from_product([["s"], pd.period_range(START, periods=2)], names=[*"sd"])
    model = dn.StreamClassifier().partial_fit(pd.DataFrame({"a": [0.5, 1]}, index), [0, 1])
    assert model.feature_kinds_ == {"a": "number", "d": "time"}


def test_a_gap_in_a_column_of_vectors_is_no_feature_of_its_own():
    model = dn.StreamClassifier().partial_fit(pl.DataFrame({"v": [[0.5], None]}), [0, 1])
    assert model.feature_kinds_ == {"v.0": "number"}


def test_a_table_gives_its_rows_in_any_order_and_without_a_column():
    table = as_table(pl.DataFrame({"a": [LONG + 1, None, 3], "b": ["x", "y", None]}))
    assert list(table.part(np.array([2, 0])).without("b").typed_rows()) == [
        {"a": 3},
        {"a": LONG + 1},
    ]


def test_a_very_wide_row_gets_the_same_verdict_each_time():
    model, wide = dn.StreamClassifier(), dict.fromkeys(range(100_500), 1.0)
    for _ in range(10):
        model.learn_one(wide, 1)
    assert model.feature_names_ == ()


def test_a_long_text_is_normalised_as_a_short_one_is():
    text = "cafe\u0301 ole\u0301 " * 300
    assert typed(text) == unicodedata.normalize("NFC", text).strip()


def test_a_target_may_be_a_str_that_spells_a_number():
    rows, model = [{"a": 0.5}, {"a": 1.5}], dn.StreamRegressor()
    model.partial_fit(rows[:1], ["31.90"]).learn_one(rows[1], "2")
    assert state(model) == state(dn.StreamRegressor().partial_fit(rows, [31.9, 2]))
