"""How ids, text, tags, nesting, times and sparse matrices are read."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from river.feature_extraction import BagOfWords

import pydynnn as dn
import pydynnn.sklearn
from tests.contract.rows import state

LABELS = [0, 1, 1] * 40
KINDS = [dn.StreamClassifier, dn.StreamRegressor, dn.NetworkClassifier, dn.DDD]


def learned(rows, kind=dn.StreamClassifier, **options):
    return kind(**options).partial_fit(rows, LABELS)


def mixed(row):
    return {
        "user": f"u{row % 7}",
        "title": f"Red shoes, size {row % 5}",
        "tags": {f"t{row % 3}", "sale", "new"},
        "price": row * 0.5,
        "device": {"os": "ab"[row % 2], "screen": {"width": row % 4}},
        "at": datetime(2024, 1, 1) + timedelta(hours=5 * row),
    }


ROWS = [mixed(row) for row in range(len(LABELS))]


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_keys_and_tags_does_not_matter(kind):
    turned = [dict(reversed(x.items())) | {"tags": sorted(x["tags"])[::-1]} for x in ROWS]
    assert state(learned(turned, kind)) == state(learned(ROWS, kind))


def test_hashes_are_the_same_in_another_process():
    program = (
        "import pickle, sys, pydynnn\n"
        "model = pydynnn.StreamClassifier().partial_fit(*pickle.load(sys.stdin.buffer))\n"
        "pickle.dump(model, sys.stdout.buffer)"
    )
    other = subprocess.run(
        [sys.executable, "-c", program],
        input=state((ROWS, LABELS)),
        env=os.environ | {"PYTHONHASHSEED": "7"},
        cwd=Path(dn.__file__).parents[1],
        stdout=subprocess.PIPE,
        check=True,
    )
    assert other.stdout == state(learned(ROWS))


def test_the_hashes_that_saved_models_hold_never_change():
    model = dn.StreamClassifier(categorical=["id"])
    row = {"id": 17, "t": "naïve 日本 text, 42", "at": datetime(2024, 2, 29, 13), "l": ["a"]}
    model.learn_one(row, 0)
    hashes = model._snapshot()[2]["learner/sparse/table/hashes"]
    assert (len(hashes), int(np.bitwise_xor.reduce(hashes))) == (19, 2136018475685068152)


@pytest.mark.parametrize("kind", KINDS)
def test_names_that_look_alike_are_different_features(kind):
    names = ["", 0, "0", 1, "1", -1, 0.5, (), (0,), ("",), (0, 0), ((),), 2**64]
    model = learned([dict.fromkeys(names, row * 0.5) for row in range(len(LABELS))], kind)
    assert set(model.feature_names_) == set(names)


def test_a_nested_name_is_its_path():
    flat = [{"a.b": row % 3, "a.c.d": f"v{row % 4}"} for row in range(len(LABELS))]
    nested = [{"a": {"b": x["a.b"], "c": {"d": x["a.c.d"]}}} for x in flat]
    assert state(learned(nested)) == state(learned(flat))


def test_a_declared_id_is_the_same_as_a_number_or_a_text_and_keeps_all_its_digits():
    ids = [2**60 + row % 3 for row in range(len(LABELS))]
    model = learned([{"id": i} for i in ids], categorical=["id"])
    assert model.predict([{"id": i} for i in ids]).tolist() == LABELS
    assert state(learned([{"id": str(i)} for i in ids], categorical=["id"])) == state(model)
    answers = learned(pd.DataFrame({"id": ids}), categorical=["id"]).predict(
        pl.DataFrame({"id": ids})
    )
    assert answers.tolist() == LABELS


def test_a_zoned_time_counts_by_its_own_wall_clock():
    days = [
        datetime(2024, 1, 1, 8 + 12 * y, tzinfo=UTC) + timedelta(i) for i, y in enumerate(LABELS)
    ]
    model, east = learned([{"at": day} for day in days]), timezone(timedelta(hours=12))
    morning = datetime(2024, 3, 1, 8, tzinfo=UTC)
    assert model.predict([{"at": morning}, {"at": morning.astimezone(east)}]).tolist() == [0, 1]
    frame = pd.DataFrame({"at": pd.to_datetime(days).tz_convert("Asia/Tokyo")})
    assert state(learned(pl.from_pandas(frame))) == state(learned(frame))
    assert learned(frame).predict_proba(frame).tolist() == (
        learned(frame.to_dict("records")).predict_proba(frame).tolist()
    )


@pytest.mark.parametrize("gap", [pd.NaT, np.datetime64("NaT"), None])
def test_not_a_time_is_missing(gap):
    model = learned(ROWS)
    rest = {name: value for name, value in ROWS[0].items() if name != "at"}
    assert model.predict_proba_one(rest | {"at": gap}) == model.predict_proba_one(rest)


def test_rivers_word_counts_are_learned_without_a_column_for_each_word():
    labels, words = np.random.default_rng(0).integers(2, size=3000), BagOfWords()
    texts = (f"{['bad', 'good'][y]} w{i} v{i % 900} x{i % 700}" for i, y in enumerate(labels))
    model = dn.StreamClassifier()
    rows = [words.transform_one(text) for text in texts]
    assert dn.evaluate(model, (rows, labels), warmup=2000).accuracy > 0.97
    assert len(model.feature_names_) < 200


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_a_sparse_matrix_too_wide_to_be_made_dense_is_learned(form):
    rng = np.random.default_rng(0)
    y, width = rng.integers(2, size=3000), 2**31 - 1
    columns = np.c_[
        rng.integers(width - 100, size=(3000, 5)), width - 1 - y - 2 * rng.integers(40, size=3000)
    ]
    cells = np.ones(columns.size), (np.arange(3000).repeat(6), columns.ravel())
    X = form(cells, shape=(3000, width))
    assert dn.evaluate(dn.StreamClassifier(), (X, y), warmup=2000).accuracy > 0.95
    assert dn.sklearn.StreamClassifier().fit(X, y).score(X, y) > 0.95


def circular():
    row = {"price": 1.0}
    row["self"] = row
    return row


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (circular, "contains itself"),
        (lambda: {"title": "a" * 2_000_001}, "2,000,000 characters"),
        (lambda: {"tags": list(range(200_001))}, "200,000 keys, tags"),
        (lambda: dict.fromkeys(range(200_001), 1.0), "200,000 keys, tags"),
        (lambda: {"a": {"b": 1}, "a.b": 2}, "one feature twice"),
        (lambda: {"tags": ["a", object()]}, "'tags.1' must be a number"),
    ],
)
def test_a_row_past_a_limit_is_refused_and_changes_nothing(kind, row, cause):
    model = learned(ROWS, kind)
    before = state(model)
    with pytest.raises((ValueError, TypeError), match=cause):
        model.learn_one(row(), 1)
    assert state(model) == before


@pytest.mark.parametrize("words", ["red scarf", "écharpe żółta", "καλη ζακετα", "тёплый шарф"])
def test_words_are_found_again_in_capitals(words):
    """The whole text is new, and so is no known category: only its words can give the class."""
    model = dn.StreamClassifier()
    for row in range(600):
        model.learn_one(
            {"title": f"{words if row % 3 == 0 else 'plain socks'} {row}"}, row % 3 == 0
        )
    assert model.predict_proba_one({"title": f"{words.upper()} 7777"})[True] > 0.9
