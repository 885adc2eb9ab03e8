"""The table of terms, and the search for pairs of columns."""

import copy
import sys

import numpy as np
import pytest

import pydynnn as dn
from tests.pool.state import without


def saved(model, name):
    return model._snapshot()[2][f"learner/sparse/{name}"]


def test_more_ids_than_a_quarter_million_are_each_known_from_one_row():
    ids = np.arange(300_000)
    labels = np.random.default_rng(0).integers(2, size=len(ids))
    rows = [{"id": f"u{i}"} for i in ids]
    model = dn.StreamClassifier()
    for _ in range(2):  # which shows it that ids matter
        model.partial_fit(rows[:3000], labels[:3000])
    model.partial_fit(rows[3000:], labels[3000:])
    assert saved(model, "table/count").item() == len(ids) + 1  # with the bias
    assert np.mean(model.predict(rows[::100]) == labels[::100]) > 0.99


def test_only_frequent_terms_have_embeddings():
    rows = [{"shop": f"s{i % 5}", "order": f"o{i // 2}"} for i in range(400)]
    model = without("row_term", "pairs").partial_fit(rows, np.arange(400) % 3 == 0)
    assert saved(model, "table/embedded").sum() == 5
    assert saved(model, "table/embeddings").size == 5 * 16


def test_a_full_table_hands_slots_and_embeddings_on_to_new_terms():
    rng = np.random.default_rng(0)
    ids = np.arange(24_000) // 8 + rng.integers(20, size=24_000)
    rows, labels = [{"id": f"u{i}"} for i in ids], ids % 2
    model = dn.StreamClassifier(max_bytes=300_000).partial_fit(rows[:20_000], labels[:20_000])
    twin = copy.deepcopy(model)
    for each in model, twin:
        each.partial_fit(rows[20_000:], labels[20_000:])
    assert twin.to_bytes() == model.to_bytes()
    assert saved(model, "table/count").item() < 2500
    assert sys.getsizeof(model) < 300_000
    newest = (saved(model, "table/stamps") > 23_800) & (saved(model, "table/counts") > 5)
    assert saved(model, "table/embedded")[newest].mean() > 0.9
    assert np.mean(model.predict(rows[-300:]) == labels[-300:]) > 0.98


@pytest.mark.parametrize("order", [1, -1])
def test_forgetting_a_value_erases_its_pairs_and_whole_rows_too(order):
    rows, logits = crossed(4000, 2.0)
    rows, name = [{key: row[key] for key in "abc"} for row in rows], "ab"[::order][0]
    model = dn.StreamClassifier().partial_fit(rows, drawn(logits))
    assert pairs_in_use(model) == {"ab"}
    model.forget(name, "v3")
    erased = saved(model, "table/counts") == 0
    assert 1 + 8 + 64 <= erased.sum() < 100  # the value, its pairs, and its rows with a few others
    assert not saved(model, "table/hashes")[erased].any()
    assert not saved(model, "table/means").reshape(-1, 4)[erased].any()
    twin = copy.deepcopy(model)
    for each in model, twin:
        each.partial_fit(rows[:200], drawn(logits)[:200])
    assert twin.to_bytes() == model.to_bytes()


def test_a_budget_of_two_gigabytes_leaves_the_table_room_for_twenty_million_ids():
    model = dn.StreamClassifier(max_bytes=2 * 10**9).partial_fit([{"id": "a"}, {"id": "b"}], [0, 1])
    assert saved(model, "table/budget").item() * (31 / 32) * (15 / 16) > 72 * 1.25 * 2**24


def crossed(rows, strength, seed=0):
    """Give six columns, of which the first two act together, and each row's log odds."""
    rng = np.random.default_rng(seed)
    values = rng.integers(8, size=(rows, 6))
    dicts = [{name: f"v{v}" for name, v in zip("abcdef", row, strict=True)} for row in values]
    return dicts, rng.normal(0, strength, (8, 8))[values[:, 0], values[:, 1]]


def drawn(logits):
    return np.random.default_rng(1).random(len(logits)) < 1 / (1 + np.exp(-logits))


def pairs_in_use(model):
    """A field's first source is number 13 + 8 times its own."""
    names = [field[0] for field in model._tables()[0].fields]
    used = saved(model, "pairs/used").reshape(-1, 2)
    return {
        "".join(sorted(names[(source - 13) // 8] for source in pair)) for pair in used if pair[0]
    }


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
def test_the_pair_that_matters_is_found_and_no_other(kind):
    rows, logits = crossed(3000, 0.8)
    assert pairs_in_use(kind().partial_fit(rows, drawn(logits).astype(int))) == {"ab"}


def test_noise_gives_no_pairs():
    rows, logits = crossed(10_000, 0.0)
    assert pairs_in_use(dn.StreamClassifier().partial_fit(rows, drawn(logits))) == set()


def test_a_found_pair_gains_most_of_what_one_made_by_hand_does():
    rows, logits = crossed(20_000, 0.8)
    by_hand, labels = [row | {"ab": row["a"] + row["b"]} for row in rows], drawn(logits - 3)
    none, found, given = (
        dn.evaluate(model, (each, labels), warmup=5000).log_loss
        for model, each in [
            (without("pairs"), rows),
            (without(), rows),
            (without("pairs"), by_hand),
        ]
    )
    assert none - found > 0.6 * (none - given) > 0
