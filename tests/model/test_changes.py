"""Answers stay near the truth while the rate or the delay changes, with thousands of labels due."""

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import state
from tests.model.test_delays import of_class, replay

ROWS, CHANGE, BLOCK = 48_000, 24_000, 2000
TIMES = np.arange(ROWS, dtype=float)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def stream(rng, before=1.0, after=1.0):
    shops = rng.integers(4, size=ROWS)
    rates = np.where(shops == 0, 0.4, 0.15) * np.where(TIMES < CHANGE, before, after)
    return shops, rates, (rng.random(ROWS) < rates).astype(int)


def ratios(said, truth, first, block=BLOCK):
    """The mean answer over the true mean, in blocks of rows from `first` on."""
    said, truth = (np.reshape(values[first:], (-1, block)).mean(1) for values in (said, truth))
    return said / truth


def in_outage(delays):
    return np.where(abs(TIMES + delays - CHANGE - 3000) < 3000, CHANGE + 6000 - TIMES, delays)


CHANGES = {
    "ten times as long": lambda usual: np.where(TIMES < CHANGE, 0.3, 3) * usual,
    "a constant one grows": lambda usual: np.where(TIMES < CHANGE, 500.0, 3000),
    "an outage": in_outage,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.StreamRegressor, dn.NetworkClassifier])
def test_reports_that_slow_down_are_not_taken_for_a_lower_rate(rng, make, change):
    shops, rates, frauds = stream(rng)
    delays = CHANGES[change](rng.lognormal(np.log(1000), 1, ROWS)).clip(max=29_000)
    model = make(timeout=30_000, default_label=0)
    _, said = replay(model, shops, frauds, np.where(frauds, delays, np.inf))
    found = ratios(np.array(said) if make is dn.StreamRegressor else of_class(said), rates, CHANGE)
    assert found.min() > 0.5
    assert found.max() < 1.6


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize(("before", "after"), [(0.4, 2.0), (2.0, 0.25)])
def test_a_change_of_rate_is_applied_once(rng, before, after, silent):
    shops, rates, frauds = stream(rng, before, after)
    model, delays = dn.StreamClassifier(), np.full(ROWS, 4000.0)
    if silent:
        model = dn.StreamClassifier(timeout=30_000, default_label=0)
        delays = np.where(frauds, rng.uniform(0, 4000, ROWS), np.inf)
    found = ratios(of_class(replay(model, shops, frauds, delays)[1]), rates, CHANGE, 2 * BLOCK)
    assert found.max() < 1.2 if after > before else found.min() > 0.55
    assert found[-2:].mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("typo", [1, 1e9])
@pytest.mark.parametrize("sign", [1, -1])
def test_late_amounts_keep_their_mean_from_the_start(rng, sign, typo):
    shops, rates, sold = stream(rng)
    amounts = sign * sold * rng.lognormal(3, 1, ROWS)
    amounts[np.flatnonzero(sold)[2000]] *= typo
    delays = np.where(sold, rng.lognormal(np.log(2000), 1, ROWS).clip(max=29_000), np.inf)
    _, said = replay(dn.StreamRegressor(timeout=30_000, default_label=0), shops, amounts, delays)
    found = ratios(np.array(said), sign * rates * np.exp(3.5), 2 * BLOCK)
    assert found.min() > 0.65
    assert found.max() < 1.4


@pytest.mark.parametrize("change", ["an outage", "ten times as long"])
@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.NetworkClassifier])
def test_without_a_time_out_a_slowing_of_the_commonest_class_biases_nothing(rng, make, change):
    shops, rates, frauds = stream(rng, 0.3, 0.3)
    usual = rng.lognormal(np.log(200), 0.5, ROWS)
    delays = np.where(frauds, usual, CHANGES[change](usual))
    model, said = replay(make(), shops, frauds, delays, restart_every=5003)
    assert ratios(of_class(said), rates, CHANGE).max() < 2
    assert model.counters["learned"] > ROWS - 3000
    assert state(model) == state(replay(make(), shops, frauds, delays)[0])


def test_reviewing_fewer_and_riskier_rows_does_not_stall_learning(rng):
    shops, _, frauds = stream(rng, 0.3, 0.3)
    reviewed = (TIMES < CHANGE) | ((shops == 0) & (rng.random(ROWS) < 0.3))
    model, _ = replay(dn.StreamClassifier(), shops, frauds, np.where(reviewed, 50, np.inf))
    assert model.counters["held"] < 100


def test_reports_that_end_for_good_are_learned_long_before_the_time_out(rng):
    shops, _, frauds = stream(rng, 1, 0)
    delays = np.where(frauds, rng.lognormal(np.log(200), 1, ROWS), np.inf)
    _, said = replay(dn.StreamClassifier(timeout=1e6, default_label=0), shops, frauds, delays)
    assert of_class(said)[CHANGE + 10_000 :].mean() < 0.01


def test_a_target_that_keeps_growing_is_followed_with_late_labels(rng):
    shops = rng.integers(4, size=ROWS)
    means = (1 + shops) * np.exp(TIMES / 8000)
    targets = means * rng.normal(1, 0.1, ROWS)
    _, said = replay(dn.StreamRegressor(), shops, targets, np.full(ROWS, 3000.0))
    assert np.abs(said / means - 1)[30_000:].mean() < 0.15
