"""What the default regressor adds to the contract."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import pydynnn as dn
from pydynnn.models import _saving
from tools.benchmarks import _regression_streams
from tools.benchmarks.common import ablated


def without(*parts):
    return ablated(dn.StreamRegressor, *parts)()


def rmse(model, X, y, last=2000, **options):
    return dn.evaluate(model, (X, y), warmup=len(y) - last, **options).rmse


def test_the_latest_targets_are_used_in_a_series_and_ignored_elsewhere(isa):
    rng = np.random.default_rng(0)
    X, steps = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    assert rmse(without(), X, steps.cumsum()) < 1.06
    assert rmse(without(), X, X[:, 0] + steps) < 1.06


@pytest.mark.parametrize("is_series", [False, True])
def test_the_latest_targets_are_inputs_only_in_a_series(is_series):
    rng = np.random.default_rng(0)
    X, steps = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    _, arrays = _saving.snapshot(without().partial_fit(X, steps.cumsum() if is_series else steps))
    assert arrays["learner/latest_targets/in_use"].item() == is_series


def test_a_trend_is_followed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 2))
    assert rmse(without(), X, 0.5 * np.arange(5000) + 3 * X[:, 0] + rng.normal(size=5000)) < 2


def test_the_trees_find_steps_that_the_other_members_miss(isa):
    rng = np.random.default_rng(0)
    X = rng.random((10_000, 5))
    y = 4 * (X[:, 0] > 0.3) * (X[:, 1] > 0.6) + 2 * (np.floor(X[:, 2] * 6) % 2)
    y += 0.3 * rng.normal(size=len(y))
    batch = HistGradientBoostingRegressor(random_state=0).fit(X[:8000], y[:8000])
    expected = np.sqrt(np.mean((batch.predict(X[8000:]) - y[8000:]) ** 2))
    assert rmse(without(), X, y) < 1.8 * expected
    assert rmse(without(), X, y) < 0.8 * rmse(without("boosting"), X, y)


def test_counts_with_many_zeros_get_their_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 2))
    rates = np.where(X[:, 0] > 1, 6.0, 0.1)
    model = without().partial_fit(X, rng.poisson(rates))
    assert model.predict(X[:2000]).mean() == pytest.approx(rates[:2000].mean(), rel=0.15)
    assert model.predict([[2.0, 0.0], [-1.0, 0.0]]) == pytest.approx([6, 0.1], abs=0.8)


def test_heavy_tails_do_not_hide_the_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    model = without().partial_fit(X, 3 * X[:, 0] + rng.standard_t(2, size=len(X)))
    assert np.median(abs(model.predict(X[:500]) - 3 * X[:500, 0])) < 0.5


def test_ids_and_words_set_the_value(isa):
    rng = np.random.default_rng(0)
    ids, big = rng.integers(300, size=8000), rng.integers(2, size=8000)
    rows = [
        {"shop": f"s{shop}", "title": f"{['small', 'big'][size]} item n{row}"}
        for row, (shop, size) in enumerate(zip(ids, big, strict=True))
    ]
    assert rmse(without(), rows, 10 * rng.normal(size=300)[ids] + 20 * big) < 2


def test_an_intervals_width_follows_the_rows_own_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 2))
    noise = np.where(X[:, 1] > 0, 3.0, 0.3) * rng.normal(size=len(X))
    model = without().partial_fit(X, X[:, 0] + noise)
    calm, noisy = np.diff(model.predict_interval([[0.0, -1.0], [0.0, 1.0]])).ravel()
    assert noisy == pytest.approx(2 * 1.645 * 3, rel=0.3)
    assert calm < noisy / 3


@pytest.mark.parametrize(("name", "most"), [("bike_hourly", 34.5), ("house_sales", 132_000)])
@pytest.mark.usefixtures("data_dir")
def test_it_keeps_its_error_on_real_streams(name, most):
    stream = _regression_streams.load(name)
    last = len(stream.y[stream.scored])
    assert rmse(without(), stream.X, stream.y, last, delay=stream.delay) < most
