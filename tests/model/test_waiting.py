"""The store of waiting rows: its limit, its sample, its memory, and untidy queues."""

import pickle
import sys

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import numeric, state

X = {"price": 1.0}


def counts(model, *names):
    return [model.counters[name] for name in names]


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("expire_after", [None, 0, 30, 2000])
def test_the_store_behaves_like_a_dict(expire_after):
    rng = np.random.default_rng(0)
    model = dn.DDD(expire_after=expire_after)
    keys = [*range(-1500, 1500), *map(str, range(20)), 2**64, -(2**64), 2**64 - 1, "", "\ud800"]
    waiting, used, expected = {}, set(), dict.fromkeys(model.counters, 0)
    for step in range(12_000):
        key, action = keys[rng.integers(len(keys))], rng.random()
        if action < 0.3 and key in used:
            known = waiting.pop(key, None) is not None
            assert model.reveal(key, step % 3) is known
            expected["learned" if known else "unknown"] += 1
        elif action < 0.35:
            known = waiting.pop(key, None) is not None
            assert model.discard(key) is known
            expected["discarded"] += known
        else:
            model.observe({"a": action, f"f{rng.integers(1 + step // 3000)}": action}, key)
            expected["seen"] += 1
            expected["replaced"] += waiting.pop(key, None) is not None
            waiting[key] = expected["seen"]
            used.add(key)
        while expire_after is not None and waiting:
            oldest = next(iter(waiting))
            if expected["seen"] - waiting[oldest] <= expire_after:
                break
            del waiting[oldest]
            expected["expired"] += 1
        assert model.counters == expected | {"waiting": len(waiting)}
        if step % 2500 == 0:
            model = reloaded(model)


def test_labels_in_any_order_reach_their_own_rows():
    X, y = numeric(3000)
    model = dn.StreamClassifier()
    for key, x in enumerate(X):
        model.observe(x, key)
    model = reloaded(model)
    for key in np.random.default_rng(0).permutation(len(X)):
        assert model.reveal(key, y[key])
    assert (model.predict(X) == y).mean() > 0.9


def test_a_compact_row_keeps_the_digits_that_tell_values_apart():
    values = 1e9 + np.random.default_rng(0).random(4000)
    model = dn.StreamClassifier()
    for key, value in enumerate(values):
        model.observe({"meter": value}, key)
    for key in range(2500):
        model.reveal(key, bool(values[key] % 1 > 0.5))
    assert [model.predict_one({"meter": 1e9 + part}) for part in (0.2, 0.8)] == [False, True]


def test_the_caller_may_reuse_a_row_after_observing_it():
    reused, untouched, x = dn.StreamClassifier(), dn.StreamClassifier(), np.ones(3)
    untouched.observe(x.copy(), 0)
    reused.observe(x, 0)
    x[:] = 9
    assert state(reused) == state(untouched)


def test_a_row_takes_under_300_bytes_and_gives_them_back():
    rng, model = np.random.default_rng(0), dn.StreamClassifier(entities=[])
    rows = [
        {f"n{j}": rng.normal() for j in range(8)}
        | {f"c{j}": f"v{rng.integers(20)}" for j in range(4)}
        for _ in range(1009)
    ]
    model.partial_fit(rows, [x["n0"] > 1 for x in rows])
    sizes = []
    for key in range(12_000):
        model.observe(rows[key % 1009], key)
        if key % 6000 == 5999:
            sizes.append(sys.getsizeof(model))
    assert (sizes[1] - sizes[0]) / 6000 < 300
    for key in range(12_000):
        model.discard(key)
    assert sizes[1] - sys.getsizeof(model) > 12_000 * 100  # a note on each key remains


@pytest.mark.parametrize("max_waiting", [1, 7, 300])
def test_the_limit_holds_and_every_row_is_counted(max_waiting):
    model = dn.DDD(max_waiting=max_waiting)
    for key in range(3000):
        model.observe([key / 7], key)
        assert counts(model, "waiting", "expired") == [
            min(key + 1, max_waiting),
            max(0, key + 1 - max_waiting),
        ]
    assert model.reveal(2999, 0)


def test_labels_later_than_the_store_is_long_still_teach():
    X, y = numeric(30_000)
    model = dn.StreamClassifier(max_waiting=1000)
    for key, x in enumerate(X):
        model.observe(x, key)
        if key >= 5000:
            model.reveal(key - 5000, y[key - 5000])
    assert (model.predict(X[-2000:]) == y[-2000:]).mean() > 0.8


def test_rows_that_never_get_a_label_leave_room_for_those_that_do():
    model, taken = dn.DDD(max_waiting=1000), []
    for key in range(30_000):
        model.observe([key % 7 / 3], key)
        if key % 20 == 0 and key >= 600:
            taken.append(model.reveal(key - 600, key // 20 % 2))
    assert np.mean(taken) > 0.99


@pytest.mark.parametrize("options", [{}, {"timeout": 100}, {"timeout": 100, "default_label": 0}])
@pytest.mark.parametrize("keys", [10_000, 30])
def test_a_second_delivery_changes_nothing_but_a_count(options, keys):
    rng, events = np.random.default_rng(0), []
    for row in range(1000):
        events.append(("observe", ({"a": rng.normal()}, row % keys), row))
        if rng.random() < 0.4:
            events.append(("reveal", (row % keys, int(rng.integers(1, 3))), row + 0.5))
    twice = [
        it
        for end in range(200, 1600, 200)
        for it in events[end - 200 : end] + events[end - 150 : end]
    ]
    models = dn.StreamClassifier(**options), dn.StreamClassifier(**options)
    for model, delivered in zip(models, (events[:1400], twice), strict=True):
        for call, arguments, time in delivered:
            getattr(model, call)(*arguments, time=time)
    assert models[0].predict_proba_one({"a": 0.3}) == models[1].predict_proba_one({"a": 0.3})
    assert counts(models[0], "seen", "learned") == counts(models[1], "seen", "learned")
    assert models[0].counters["duplicates"] == 0 < models[1].counters["duplicates"]


def test_without_a_time_only_a_waiting_row_can_be_a_duplicate():
    model = dn.StreamClassifier()
    for _ in range(2):
        model.observe(X, "a")
        model.observe(X, "a")
        assert [model.reveal("a", 1), model.reveal("a", 1)] == [True, False]
    assert counts(model, "seen", "learned", "duplicates", "early") == [2, 2, 2, 0]


@pytest.mark.parametrize("options", [{}, {"timeout": 100, "default_label": 0}])
@pytest.mark.parametrize("stale_first", [False, True])
def test_a_stale_label_does_not_attach_to_the_next_row_of_its_key(options, stale_first):
    model = dn.StreamClassifier(**options)
    model.observe(X, "a", time=0)
    assert model.reveal("a", 1, time=5)
    model.advance(200)
    if stale_first:
        assert not model.reveal("a", 1, time=195)
    model.observe(X, "a", time=200)
    assert not model.reveal("a", 1, time=5)
    assert counts(model, "waiting", "early") == [1, 0]


def test_under_a_default_label_a_reused_key_drops_no_silent_row():
    model = dn.StreamClassifier(timeout=100, default_label=0)
    for time, price in enumerate([1.5, 2.5]):
        model.observe({"price": price}, "user", time=time)
    model.observe({"price": 3.5}, "user", time=1)  # the same time, so an amended copy
    model.advance(200)
    assert counts(model, "learned", "replaced") == [2, 1]


@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.StreamRegressor, dn.DDD])
@pytest.mark.parametrize("options", [{}, {"timeout": 100, "default_label": 0}])
def test_a_label_that_overtakes_its_row_meets_it(make, options):
    early, ordered = make(**options), make(**options)
    assert early.reveal("a", 7, time=1) is False
    early = reloaded(early)
    for model in early, ordered:
        model.observe(X, "a", time=0)
    ordered.reveal("a", 7, time=1)
    for model in early, ordered:
        model.advance(200)
    assert counts(early, "learned", "early", "timed_out") == [1, 1, 0]
    assert early.predict_one(X) == ordered.predict_one(X)


def test_an_unknown_key_adds_no_class():
    model = dn.StreamClassifier()
    assert model.reveal("never observed", "new") is False
    model.reveal("stale", "new", time=0)
    model.observe(X, "another")
    model.observe(X, "stale", time=1000)
    assert len(model.classes_) == 0


@pytest.mark.parametrize("default_label", [None, "genuine"])
def test_the_latest_label_before_the_time_out_is_the_one_learned(default_label):
    rng, events = np.random.default_rng(0), []
    for key in range(6000):
        shop = ["reversed", "stands", "clean"][rng.integers(3)]
        events.append((key, key, shop, None))
        fraud = shop != "clean" and rng.random() < 0.4
        if fraud or default_label is None:
            events.append((key + 10, key, shop, "fraud" if fraud else "genuine"))
        if fraud and shop == "reversed":
            events.append((key + 300, key, shop, "genuine"))
    model = dn.StreamClassifier(timeout=500, default_label=default_label)
    for time, key, shop, label in sorted(event for event in events if event[0] < 6000):
        if label is None:
            model.observe({"shop": shop}, key, time=time)
        else:
            assert model.reveal(key, label, time=time)
    assert model.predict_proba_one({"shop": "reversed"})["fraud"] < 0.1
    assert model.predict_proba_one({"shop": "stands"})["fraud"] == pytest.approx(0.4, abs=0.12)


def test_an_older_label_does_not_undo_a_correction():
    model = dn.StreamClassifier(timeout=100, default_label="genuine")
    model.observe(X, "a", time=0)
    labels = ("fraud", 5), ("genuine", 9), ("fraud", 5), ("genuine", 30), ("fraud", 20)
    assert [model.reveal("a", y, time=t) for y, t in labels] == [True, True, False, False, False]
    assert counts(model, "corrected") == [1]


def test_a_discarded_row_is_never_learned():
    model = dn.StreamClassifier(timeout=100, default_label=0)
    model.observe(X, "a", time=0)
    assert [model.discard("a"), model.discard("a"), model.reveal("a", 1)] == [True, False, False]
    model.observe(X, "a", time=0)
    model.advance(200)
    assert counts(model, "learned", "discarded", "duplicates") == [0, 1, 1]


@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.StreamRegressor, dn.DDD])
@pytest.mark.parametrize("spell", ["u-{}".format, int, lambda user: [f"t{user}", "all"]])
def test_forget_drops_the_waiting_rows_of_one_value(make, spell):
    model = make()
    for key in range(3000):
        model.observe({"user": spell(key % 30), "price": key / 9}, key)
    value = spell(7)[0] if isinstance(spell(7), list) else spell(7)
    dropped = model.forget("user", value)
    # Without tokens, tags share columns, and so a few other rows go too.
    assert dropped == 100 or (make is dn.DDD and value == "t7" and dropped % 100 == 0)
    assert not any(model.reveal(key, 1) for key in range(7, 3000, 30))
    assert counts(model, "waiting") == [3000 - dropped]
    with pytest.raises(ValueError, match="no feature 'usr'"):
        model.forget("usr", value)


def test_notes_on_past_keys_do_not_outweigh_a_small_budget():
    model = dn.StreamClassifier(max_bytes=256_000)
    for key in range(20_000):
        model.observe({"shop": f"s{key % 7}"}, key, time=key)
        model.reveal(key, key % 2)
    assert sys.getsizeof(model) < 1.3 * 256_000
    model.observe({"shop": f"s{19_600 % 7}"}, 19_600, time=19_600)
    assert model.counters["duplicates"] == 1
