"""What NetworkRegressor adds to the contract that every model keeps."""

import pickle

import numpy as np
import pytest

import pydynnn as dn
from pydynnn.trainers import NAMES
from tests.contract.rows import state


def curve(rows, seed=0, noise=0.1):
    """A straight line explains three quarters of it."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 2))
    return X, X[:, 0] + X[:, 1] ** 2 + noise * rng.normal(size=rows)


PROBE, TRUTH = curve(300, seed=9, noise=0)


def unexplained(model, truth=TRUTH):
    return np.mean((model.predict(PROBE) - truth) ** 2) / truth.var()


@pytest.mark.parametrize("trainer", NAMES)
def test_fit_beats_least_squares_on_a_curve(trainer):
    X, y = curve(300)
    line = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
    straight = np.mean((PROBE @ line[:2] + line[2] - TRUTH) ** 2) / TRUTH.var()
    settings = {"name": trainer} | ({"patience": 100} if trainer in ("sbp", "srbp") else {})
    assert unexplained(dn.NetworkRegressor(trainer=settings).fit(X, y)) < straight / 2


@pytest.mark.parametrize("trainer", ["qpso", "sbp", "apso", "ga", "hybrid"])
def test_it_follows_a_change_of_function_level_and_unit(trainer):
    X, y = curve(2400)
    model = dn.NetworkRegressor(trainer=trainer).partial_fit(X[:1200], y[:1200])
    assert unexplained(model) < 0.15
    model.partial_fit(X[1200:], 1e6 - 500 * y[1200:])
    assert unexplained(model, 1e6 - 500 * TRUTH) < 0.15


def test_the_unit_of_the_target_does_not_matter():
    X, y = curve(400)
    small, large = (dn.NetworkRegressor().partial_fit(X, y * unit) for unit in (2.0**-20, 2.0**20))
    np.testing.assert_allclose(small.predict(PROBE) * 2.0**40, large.predict(PROBE), rtol=1e-9)


def test_one_wild_target_does_not_spoil_the_window():
    X, y = curve(1000)
    y[900] = 1e12
    assert unexplained(dn.NetworkRegressor(trainer="hybrid").partial_fit(X, y)) < 0.3


def test_a_constant_target_is_predicted_exactly():
    model = dn.NetworkRegressor().partial_fit(PROBE, np.full(len(PROBE), 7.25))
    assert (model.predict(PROBE) == 7.25).all()


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_their_share(coverage):
    model, inside = dn.NetworkRegressor(trainer="bp"), []
    for x, y in zip(*curve(3000), strict=True):
        low, high = model.predict_interval_one(x, coverage)
        inside.append(low <= y <= high)
        model.learn_one(x, y)
    assert np.mean(inside[500:]) == pytest.approx(coverage, abs=0.03)
    assert high - low < 0.6


def test_fit_leaves_out_rows_of_no_weight():
    X, y = curve(400)
    lies = np.arange(400) % 2
    model = dn.NetworkRegressor(trainer="hybrid")
    assert unexplained(model.fit(X, y + 50 * lies, iterations=50, sample_weight=1 - lies)) < 0.05


@pytest.mark.parametrize("trainer", [*NAMES, dn.StagnationBackprop(batch=True)], ids=str)
def test_it_resumes_bit_for_bit_from_every_row(trainer):
    options = {"trainer": trainer, "hidden": 3, "window": 140, "step": 17, "iterations": 3}
    whole, resumed = dn.NetworkRegressor(**options), dn.NetworkRegressor(**options)
    for row, (x, y) in enumerate(zip(*curve(200), strict=True)):
        features = {"a": x[0], "b": x[1]} | ({"shop": "web"} if row > 185 else {})
        whole.learn_one(features, y)
        resumed.learn_one(features, y)
        if row > 175:
            resumed = pickle.loads(pickle.dumps(resumed))
    assert state(resumed) == state(whole)


def test_a_file_gives_back_the_same_regressor(tmp_path):
    model = dn.NetworkRegressor(trainer=dn.Hybrid(patience=3), hidden=5).partial_fit(*curve(300))
    model.save(tmp_path / "model.dn")
    loaded = dn.load(tmp_path / "model.dn")
    assert type(loaded) is dn.NetworkRegressor
    assert loaded.parameters == model.parameters
    assert (loaded.predict_interval(PROBE) == model.predict_interval(PROBE)).all()


@pytest.mark.parametrize("target", [np.nan, np.inf, "high"])
def test_a_refused_fit_changes_nothing(target):
    X, y = curve(50)
    model = dn.NetworkRegressor().partial_fit(X, y)
    before = state(model)
    with pytest.raises((TypeError, ValueError), match="target"):
        model.fit(X, [*y[1:], target])
    assert state(model) == before


def test_the_highest_learning_rate_stays_finite():
    trainer = dn.Backprop(learning_rate=100, momentum=0.999, initial_range=1000)
    model = dn.NetworkRegressor(trainer=trainer, penalty=0).partial_fit(*curve(600))
    assert np.isfinite(model.predict_interval(PROBE)).all()
    state(model)  # saving refuses a state that is not finite
