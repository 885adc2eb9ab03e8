"""Rows that await labels, against a plain dict."""

import pickle

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import numeric, state


@pytest.mark.parametrize(
    ("max_waiting", "expire_after"), [(1, None), (40, None), (500, 30), (9, 0)]
)
@pytest.mark.filterwarnings("ignore:a row shares no key")
def test_the_store_behaves_like_a_bounded_dict(max_waiting, expire_after):
    rng = np.random.default_rng(0)
    model = dn.StreamClassifier(max_waiting=max_waiting, expire_after=expire_after)
    keys = [*range(-20, 20), *map(str, range(20)), 2**64, -(2**64), 2**64 - 1, "", "\ud800"]
    waiting, counts = {}, dict.fromkeys(model.counters, 0)
    for step in range(3000):
        key, action = keys[rng.integers(len(keys))], rng.random()
        if action < 0.35:
            known = waiting.pop(key, None) is not None
            assert model.reveal(key, step % 3) is known
            counts["learned" if known else "unknown"] += 1
        elif action < 0.45:
            model.learn_one({"a": step}, 0)
            counts["seen"] += 1
            counts["learned"] += 1
        else:
            model.observe({f"f{rng.integers(1 + step // 300)}": action}, key)
            counts["seen"] += 1
            counts["replaced"] += waiting.pop(key, None) is not None
            waiting[key] = counts["seen"]
        for old, seen_at in list(waiting.items()):
            too_old = expire_after is not None and counts["seen"] - seen_at > expire_after
            if too_old or len(waiting) > max_waiting:
                del waiting[old]
                counts["expired"] += 1
        assert model.counters == counts | {"waiting": len(waiting)}
        if step % 500 == 0:
            model = pickle.loads(pickle.dumps(model))


def test_by_default_a_hundred_thousand_rows_may_wait():
    model, x = dn.DDD(), np.zeros(1)
    for key in range(100_001):
        model.observe(x, key)
    assert (model.counters["waiting"], model.counters["expired"]) == (100_000, 1)
    assert [model.reveal(key, 0) for key in (0, 1, 100_000)] == [False, True, True]


def test_labels_in_any_order_reach_their_own_rows():
    X, y = numeric(2000)
    model = dn.StreamClassifier()
    for key, x in enumerate(X):
        model.observe(x, key)
    for key in np.random.default_rng(0).permutation(len(X)):
        model.reveal(key, y[key])
    assert (model.predict(X) == y).mean() > 0.9


def test_the_caller_may_reuse_a_row_after_observing_it():
    reused, untouched, x = dn.StreamClassifier(), dn.StreamClassifier(), np.ones(3)
    untouched.observe(x.copy(), 0)
    reused.observe(x, 0)
    x[:] = 9
    assert state(reused) == state(untouched)


def test_an_unknown_key_adds_no_class():
    model = dn.StreamClassifier()
    assert model.reveal("never observed", "new") is False
    assert len(model.classes_) == 0
