"""Time-outs, default labels and the model's clock."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import state

X = {"price": 1.0}
NOON = datetime(2024, 1, 1, 12)
YEAR = 3.15e7


@pytest.fixture(params=[dn.StreamClassifier, dn.StreamRegressor, dn.NetworkClassifier, dn.DDD])
def make(request):
    return request.param


def counts(model, *names):
    return [model.counters[name] for name in names]


def observed(times, timeout=1000):
    model = dn.DDD(timeout=timeout, default_label=0)
    for key, time in enumerate(times):
        model.observe(X, key, time=time)
    return model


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


def test_a_label_after_its_time_out_and_a_repeated_label_are_refused_and_counted(make):
    model = make(timeout=60, default_label=0)
    model.observe(X, "a", time=0)
    model.observe(X, "b", time=0)
    assert [model.reveal("a", 1, time=5), model.reveal("a", 1, time=6)] == [True, False]
    assert counts(model, "held", "learned") == [1, 0]
    assert not model.reveal("b", 1, time=61)
    model.advance(61)
    assert counts(model, "unknown", "learned", "timed_out", "held") == [2, 2, 1, 0]


def test_times_may_be_slightly_out_of_order(make):
    model = make(timeout=60, default_label=0)
    model.observe(X, "a", time=100)
    model.observe(X, "b", time=97)
    assert model.reveal("b", 1, time=96)
    model.advance(160)
    assert counts(model, "learned", "timed_out") == [2, 1]


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        (1.7e12, "milliseconds"),
        (NOON.replace(tzinfo=UTC), "with and without a time zone"),
        (float("nan"), "missing"),
        ("soon", "soon"),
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


def test_rows_without_times_are_refused_once_the_clock_has_clearly_stopped():
    model = observed([0, *[None] * 1000])
    with pytest.raises(ValueError, match="pass time="):
        model.observe(X, "next")
    model.advance(1000)
    model.observe(X, "next")
    assert counts(model, "learned", "waiting") == [1001, 1]


@pytest.mark.parametrize("error", [YEAR, -YEAR, 999])
@pytest.mark.parametrize("wrong", [[1], [300], range(300, 307), range(5, 600, 10)])
def test_wrong_times_neither_time_out_nor_hold_up_other_rows(wrong, error):
    times = np.arange(900.0)
    times[list(wrong)] += error
    model = observed(times)
    assert counts(model, "timed_out") == [0]
    model.advance(1700.5)
    assert counts(model, "timed_out") == [701]


def test_rows_stranded_in_the_future_expire_and_do_not_become_negatives():
    model = observed([*(YEAR + np.arange(50)), *range(3000)])
    assert counts(model, "expired") == [50]
    assert counts(model, "timed_out")[0] == pytest.approx(2000, abs=10)


def test_a_backlog_of_old_rows_or_reports_times_out_nothing():
    model = observed([*range(300), *(np.arange(100) - 1e6), *range(300, 600)])
    for key in range(100):
        model.reveal(f"old-{key}", 1, time=key - 1e6)
    assert not model.reveal("future", 1, time=YEAR)
    assert counts(model, "learned", "expired") == [0, 0]


@pytest.mark.parametrize("start", [5000, 12 * YEAR])
def test_live_rows_after_a_backtest_wait_one_time_out(start):
    model = dn.StreamClassifier(timeout=1000, default_label=0)
    rows = np.arange(5000.0)
    dn.evaluate(
        model, (rows[:, None], (rows % 9 == 0).astype(int)), time=rows, delay=timedelta(seconds=5)
    )
    for key in range(100):
        model.observe([1.0], key, time=start + key)
    model.advance(start + 999)
    assert counts(model, "waiting") == [100]
    model.advance(start + 1100)
    assert counts(model, "waiting") == [0]


def test_after_a_gap_each_call_takes_a_few_rows_and_advance_takes_all():
    model = observed([0] * 5000 + [2000] * 8)
    assert counts(model, "learned") == [16]
    assert not model.reveal(4999, 1)
    model.advance(2000)
    assert counts(model, "learned", "waiting") == [5000, 8]


def test_a_wrong_time_is_corrected_even_if_its_key_is_used_again():
    model = observed(range(100))
    for time in YEAR, *range(100, 200):
        model.observe({"price": time}, "same", time=time)
    model.advance(1200)
    assert counts(model, "waiting") == [0]


def test_advance_corrects_a_wrong_time_among_the_last_rows():
    model = observed([*range(100), YEAR, 100, 101])
    model.advance(200)
    model.advance(1200)
    assert counts(model, "waiting") == [0]


def test_the_next_row_does_not_undo_advance():
    model = observed(range(20))
    model.advance(5000)
    model.observe(X, "timed", time=5001)
    model.observe(X, "untimed")
    assert model.reveal("untimed", 1, time=5002)
