"""Time-outs, default labels and the model's clock."""

import copy
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import state

X = {"price": 1.0}
NOON = datetime(2024, 1, 1, 12)


@pytest.fixture(params=[dn.StreamClassifier, dn.StreamRegressor, dn.NetworkClassifier, dn.DDD])
def make(request):
    return request.param


def counts(model, *names):
    return [model.counters[name] for name in names]


def test_silence_becomes_the_default_label_at_the_time_out(make):
    model = make(timeout=timedelta(minutes=1), default_label=0)
    model.observe(X, "a", time=NOON)
    model.advance(NOON + timedelta(seconds=59))
    assert counts(model, "waiting", "learned", "timed_out") == [1, 0, 0]
    model.advance(np.datetime64(NOON) + np.timedelta64(60, "s"))
    assert counts(model, "waiting", "learned", "timed_out") == [0, 1, 1]
    assert model.predict_one(X) == 0


def test_without_a_default_a_silent_row_is_dropped_and_a_label_learned_at_once(make):
    model = make(timeout=60)
    model.observe(X, "a", time=0)
    model.observe(X, "b", time=0)
    assert model.reveal("b", 1, time=10)
    assert counts(model, "learned") == [1]
    model.advance(100)
    assert counts(model, "waiting", "learned", "timed_out", "expired") == [0, 1, 1, 1]


def test_a_label_after_its_time_out_and_a_second_label_are_refused_and_counted(make):
    model = make(timeout=60, default_label=0)
    model.observe(X, "a", time=0)
    model.observe(X, "b", time=0)
    assert [model.reveal("a", 1, time=5), model.reveal("a", 1, time=6)] == [True, False]
    assert counts(model, "held", "learned") == [1, 0]
    assert not model.reveal("b", 1, time=61)
    assert counts(model, "unknown", "learned", "timed_out", "held") == [2, 2, 1, 0]


def test_a_time_slightly_out_of_order_does_not_set_the_clock_back(make):
    model = make(timeout=60, default_label=0)
    model.observe(X, "a", time=100)
    model.observe(X, "b", time=97)
    assert model.reveal("b", 1, time=96)
    model.advance(160)
    assert counts(model, "learned", "timed_out") == [2, 1]


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        (datetime(2999, 1, 1), "years ahead"),
        (1.7e12, "milliseconds"),
        (NOON.replace(tzinfo=UTC), "with and without a time zone"),
        (float("nan"), "missing"),
        ("soon", "must be a datetime"),
    ],
)
def test_a_bad_time_is_refused_and_changes_nothing(make, time, cause):
    model = make(timeout=60, default_label=0)
    model.observe(X, "a", time=NOON)
    before = state(model)
    for call in (
        lambda: model.observe(X, "b", time=time),
        lambda: model.reveal("a", 1, time=time),
        lambda: model.advance(time),
    ):
        with pytest.raises((ValueError, TypeError), match=cause):
            call()
    assert state(model) == before


def test_a_time_out_needs_times_and_a_default_needs_a_time_out(make):
    with pytest.raises(ValueError, match="pass time="):
        make(timeout=60).observe(X, "a")
    with pytest.raises(ValueError, match="default_label needs a timeout"):
        make(default_label=0)


def test_after_a_long_silence_no_call_takes_all_the_rows_that_are_due():
    model = dn.StreamClassifier(timeout=60, default_label=0)
    for key in range(5000):
        model.observe(X, key, time=0)
    model.observe(X, "next", time=1000)
    assert counts(model, "learned") == [16]
    assert not model.reveal(4999, 1, time=1000)
    assert [model.advance(1000), model.advance(1000)] == [True, False]
    assert counts(model, "learned", "waiting") == [5000, 1]


def clicks(model, rates, restart_every=None):
    """One row a second. A click is reported within a few seconds, and nothing else ever is."""
    rng, due, said = np.random.default_rng(0), {}, []
    for second, rate in enumerate(rates):
        if restart_every and second % restart_every == 0:
            model = copy.deepcopy(model)
        for key in due.pop(second, ()):
            assert model.reveal(key, 1, time=second)
        row = {"shop": f"s{rng.integers(5)}"}
        said.append(model.observe_proba(row, second, time=second).get(1, 0.0))
        if rng.random() < rate:
            due.setdefault(second + int(rng.integers(1, 20)), []).append(second)
    return model, np.array(said)


def test_probabilities_are_unbiased_when_only_one_outcome_is_reported():
    _, said = clicks(dn.StreamClassifier(timeout=600, default_label=0), [0.2] * 12_000)
    assert said[4000:].mean() == pytest.approx(0.2, abs=0.015)


def test_early_reports_help_before_their_rows_are_learned():
    rates = np.random.default_rng(1).choice([0.05, 0.6], 24).repeat(2000)
    _, said = clicks(dn.StreamClassifier(timeout=20_000, default_label=0), rates)
    assert np.corrcoef(said[30_000:], rates[30_000:])[0, 1] > 0.3


def test_a_replay_with_restarts_gives_the_same_model():
    model = dn.StreamClassifier(timeout=100, default_label=0)
    runs = [clicks(model.clone(), [0.3] * 1500, every)[0] for every in (None, 131)]
    assert state(runs[0]) == state(runs[1])


@pytest.mark.parametrize(("delays", "warnings"), [((200, 2), 1), ((50, 50), 0)])
def test_delays_that_depend_on_the_label_draw_one_warning(recwarn, delays, warnings):
    model, due = dn.StreamClassifier(), {}
    for row, label in enumerate(np.random.default_rng(0).integers(2, size=5000).tolist()):
        model.observe(X, row)
        due.setdefault(row + delays[label], []).append((row, label))
        for key, y in due.pop(row, ()):
            model.reveal(key, y)
    assert ["timeout=" in str(each.message) for each in recwarn] == [True] * warnings
