"""Probabilities stay true however labels are delayed. Each stream's true rates are known."""

import copy

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import state

ROWS = 24_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def replay(model, shops, labels, delays, times=None, restart_every=None):
    """Give the model and its answers. A row with an infinite delay is never reported."""
    times = np.arange(len(shops), dtype=float) if times is None else times
    due = times + delays
    order, done, said = np.argsort(due).tolist(), 0, []
    observe = "observe" if isinstance(model, dn.StreamRegressor) else "observe_proba"
    for key, (shop, now) in enumerate(zip(shops.tolist(), times.tolist(), strict=True)):
        if restart_every and key % restart_every == 0:
            model = copy.deepcopy(model)
        while due[order[done]] <= now:
            model.reveal(order[done], labels[order[done]], time=due[order[done]])
            done += 1
        said.append(getattr(model, observe)({"shop": f"s{shop}"}, key, time=now))
    return model, said


def of_class(said, label=1):
    return np.array([answer.get(label, 0.0) for answer in said])


def shops_and_frauds(rng, rows=ROWS):
    shops = rng.integers(4, size=rows)
    rates = np.where(shops == 0, 0.3, 0.05)
    return shops, rates, (rng.random(rows) < rates).astype(int)


DELAYS = {
    "log-normal": lambda rng, shops: rng.lognormal(np.log(400), 1, ROWS),
    "heavy tail": lambda rng, shops: 30 * rng.pareto(0.5, ROWS),
    "constant": lambda rng, shops: np.full(ROWS, 700.0),
    "nightly batch": lambda rng, shops: 1000 - np.arange(ROWS) % 1000.0,
    "grows": lambda rng, shops: rng.exponential(np.where(np.arange(ROWS) < 6000, 50, 800)),
    "by shop": lambda rng, shops: rng.exponential(np.where(shops == 1, 1200, 20)),
}


@pytest.mark.parametrize("delays", DELAYS)
def test_probabilities_are_true_when_only_one_class_is_reported(rng, delays):
    shops, rates, frauds = shops_and_frauds(rng)
    delays = np.where(frauds, np.minimum(DELAYS[delays](rng, shops), 4900), np.inf)
    _, said = replay(dn.StreamClassifier(timeout=5000, default_label=0), shops, frauds, delays)
    late = np.arange(ROWS) >= 14_000
    for shop in range(4):
        rows = late & (shops == shop)
        assert of_class(said)[rows].mean() == pytest.approx(rates[rows].mean(), 0.15, 0.02)
    assert of_class(said)[late].mean() == pytest.approx(rates[late].mean(), rel=0.12)


@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.NetworkClassifier])
@pytest.mark.parametrize("max_waiting", [None, 2000])
def test_it_beats_a_constant_long_before_the_time_out(rng, make, max_waiting):
    shops, rates, frauds = shops_and_frauds(rng)
    delays = np.where(frauds, rng.lognormal(np.log(3000), 1, ROWS), np.inf)
    model = make(timeout=100_000, default_label=0, max_waiting=max_waiting)
    said, frauds = of_class(replay(model, shops, frauds, delays)[1])[9000:], frauds[9000:]
    assert said.mean() == pytest.approx(rates.mean(), rel=0.25)
    assert (
        np.log(np.where(frauds, said, 1 - said)).mean()
        > np.log(np.where(frauds, rates.mean(), 1 - rates.mean())).mean()
    )


def test_the_first_reports_give_a_sensible_answer(rng):
    shops, rates, frauds = shops_and_frauds(rng, 600)
    delays = np.where(frauds, rng.exponential(30, 600), np.inf)
    _, said = replay(dn.StreamClassifier(timeout=1e6, default_label=0), shops, frauds, delays)
    assert of_class(said)[:300].max() < 0.6
    assert of_class(said)[150:].mean() == pytest.approx(rates.mean(), rel=0.4)


def test_each_class_has_its_own_delays_by_day_and_night(rng):
    labels = rng.choice(3, ROWS, p=[0.7, 0.2, 0.1])
    delays = np.array([np.inf, 20, 900])[labels] * rng.lognormal(0, 0.8, ROWS)
    times = np.cumsum(rng.exponential(np.where(np.arange(ROWS) % 2000 < 1800, 0.3, 7)))
    model = dn.StreamClassifier(timeout=8000, default_label=0)
    _, said = replay(model, rng.integers(4, size=ROWS), labels, delays, times)
    means = [of_class(said, label)[ROWS // 2 :].mean() for label in range(3)]
    assert means == pytest.approx([0.7, 0.2, 0.1], rel=0.08)


def test_a_regressor_keeps_its_mean_when_only_sales_are_reported(rng):
    shops, rates, sold = shops_and_frauds(rng)
    amounts = sold * rng.uniform(50, 150, ROWS)
    delays = np.where(sold, np.minimum(rng.lognormal(np.log(400), 1, ROWS), 4900), np.inf)
    _, said = replay(dn.StreamRegressor(timeout=5000, default_label=0), shops, amounts, delays)
    assert np.mean(said[8000:]) == pytest.approx(100 * rates.mean(), rel=0.15)


def test_a_surge_of_reports_counts_before_its_rows_are_learned(rng):
    rates = rng.choice([0.05, 0.4], 40).repeat(600)
    clicks = (rng.random(ROWS) < rates).astype(int)
    delays = np.where(clicks, rng.lognormal(np.log(200), 1.5, ROWS), np.inf)
    model = dn.StreamClassifier(timeout=20_000, default_label=0)
    _, said = replay(model, np.zeros(ROWS, int), clicks, delays)
    assert np.corrcoef(of_class(said)[8000:], rates[8000:])[0, 1] > 0.35


@pytest.mark.parametrize("make", [dn.StreamClassifier, dn.NetworkClassifier])
@pytest.mark.parametrize("reviewed", [1.0, 0.3])
def test_without_a_time_out_a_class_that_is_reported_sooner_is_not_favoured(rng, make, reviewed):
    shops, rates, frauds = shops_and_frauds(rng)
    delays = np.where(frauds, rng.uniform(1, 40, ROWS), 2000 - np.arange(ROWS) % 2000)
    delays[rng.random(ROWS) > reviewed] = np.inf
    _, said = replay(make(), shops, frauds, delays)
    assert of_class(said)[8000:].mean() == pytest.approx(rates.mean(), rel=0.25)


@pytest.mark.parametrize("shuffled", [0, 0.4])
@pytest.mark.parametrize("first", [0, 1])
def test_batches_of_labels_that_are_sorted_by_class_favour_no_class(rng, first, shuffled):
    shops, rates, frauds = shops_and_frauds(rng)
    delays = 1500 - np.arange(ROWS) % 1500 + 0.5 * (frauds != first) + shuffled * rng.random(ROWS)
    _, said = replay(dn.StreamClassifier(), shops, frauds, delays)
    assert of_class(said)[9000:].mean() == pytest.approx(rates.mean(), rel=0.15)


def test_a_class_that_is_reported_but_not_yet_learned_survives_a_restart(rng):
    shops, _, frauds = shops_and_frauds(rng, 3000)
    frauds *= rng.random(3000) < 0.3
    delays = np.where(frauds, rng.exponential(100, 3000), np.inf)
    model, _ = replay(dn.StreamClassifier(timeout=9000, default_label=0), shops, frauds, delays)
    model.reveal(2999, 2)
    row = {"shop": "s1"}
    assert copy.deepcopy(model).predict_proba_one(row) == model.predict_proba_one(row)


def test_a_true_run_of_one_class_does_not_hold_its_batch(rng):
    labels = (np.arange(6001) % 370 > 290).astype(int)
    delays = 1000.0 - np.arange(6001) % 1000
    model, _ = replay(dn.StreamClassifier(), rng.integers(4, size=6001), labels, delays)
    assert model.counters["held"] < 200


def test_labels_are_not_held_when_their_delays_are_alike(rng):
    shops, _, frauds = shops_and_frauds(rng, 6000)
    model, _ = replay(dn.DDD(), shops, frauds, rng.exponential(200, 6000))
    assert model.counters["held"] == 0


@pytest.mark.parametrize(
    "options", [{}, {"timeout": 2000, "default_label": 0, "max_waiting": 1500}]
)
def test_a_replay_with_restarts_gives_the_same_model(rng, options):
    shops, _, frauds = shops_and_frauds(rng, 5000)
    delays = np.where(frauds, rng.exponential(200, 5000), np.inf if options else 1500)
    runs = [
        replay(dn.StreamClassifier(**options), shops, frauds, delays, restart_every=every)
        for every in (None, 531)
    ]
    assert runs[0][1] == runs[1][1]
    assert state(runs[0][0]) == state(runs[1][0])


@pytest.mark.parametrize("slow", [0, 1])
def test_a_young_model_without_a_timeout_is_true_whichever_class_is_slow(rng, slow):
    shops, rates, frauds = shops_and_frauds(rng)
    late = rng.lognormal(np.log(1200), 1, ROWS) if slow else 5000
    delays = np.where(frauds == slow, late, rng.exponential(50, ROWS))
    _, said = replay(dn.StreamClassifier(), shops, frauds, delays)
    for stretch in np.split(np.arange(8000, ROWS), 4):
        assert of_class(said)[stretch].mean() == pytest.approx(rates[stretch].mean(), rel=0.25)


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.StreamRegressor])
def test_few_reviewed_rows_of_nearly_one_outcome_do_not_stall_learning(rng, kind):
    outcomes = (np.arange(ROWS) % 4000 == 2000) + (np.arange(ROWS) * (kind is dn.StreamRegressor))
    delays = np.where(np.arange(ROWS) % 20, np.inf, 100.0)
    model, _ = replay(kind(), rng.integers(4, size=ROWS), outcomes.tolist(), delays)
    assert model.counters["learned"] == (ROWS - 100) // 20
