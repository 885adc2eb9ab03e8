"""Forecasts of series, quantiles and awkward targets, on streams whose truth is known."""

import pickle
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import pydynnn as dn

NOISE = 0.05


def panel(frequency="D", season=7, steps=150, shops=3, items=4, zone=None):
    """Series of sizes from 1 to 1,000 that share a seasonal shape, and a column of no use."""
    draw, count = np.random.default_rng(0), shops * items
    times = pd.date_range("2024-03-01", periods=steps, freq=frequency, tz=zone)
    phase = times.hour if zone else np.arange(steps) % season
    mean = np.outer(draw.uniform(0.5, 1.5, season)[phase], np.geomspace(1, 1000, count)).ravel()
    frame = pd.DataFrame(
        {
            "sky": draw.choice(["sun", "rain"], len(mean)),
            "shop": np.tile([f"s{i // items}" for i in range(count)], steps),
            "item": np.tile([f"i{i % items}" for i in range(count)], steps),
            "at": times.repeat(count),
        }
    )
    return frame, mean * (1 + draw.normal(0, NOISE, len(mean))), mean


def relative_error(model, frame, mean):
    return np.sqrt(np.mean((model.predict(frame) / mean - 1) ** 2))


@pytest.mark.parametrize(
    ("frequency", "season"), [("h", 24), ("D", 7), ("W", 52), ("MS", 12), ("ME", 12), ("QS", 4)]
)
def test_it_finds_the_series_and_forecasts_all_sizes_a_season_ahead(frequency, season):
    frame, y, mean = panel(frequency, season, steps=max(200, 5 * season))
    cut, model = len(y) - 12 * min(season, 12), dn.StreamRegressor()
    model.partial_fit(frame[:cut], y[:cut])
    assert set(model.series_["columns"]) == {"shop", "item"}
    assert season in model.series_["seasons"]
    assert relative_error(model, frame[cut:], mean[cut:]) < NOISE


@pytest.mark.parametrize("entities", [None, ["shop", "item"]])
def test_history_may_come_one_series_after_another(entities, isa):
    frame, y, mean = panel(shops=1, items=8)
    order = frame[:-56].sort_values(["item", "at"]).index
    model = dn.StreamRegressor(entities=entities, horizon=timedelta(days=7))
    model.partial_fit(frame.loc[order], y[order])
    assert relative_error(model, frame[-56:], mean[-56:]) < NOISE


def test_habits_follow_the_local_clock_through_gaps_and_a_clock_change():
    frame, y, mean = panel("h", 24, steps=24 * 32, shops=1, items=2, zone="Europe/Berlin")
    kept = np.flatnonzero(np.random.default_rng(1).random(len(y) - 48) > 0.1)
    model = dn.StreamRegressor(entities=["item"])
    model.partial_fit(frame.loc[kept], y[kept])
    assert relative_error(model, frame[-48:], mean[-48:]) < NOISE


def test_a_new_series_borrows_its_season():
    frame, y, mean = panel()
    is_new = ((frame["shop"] == "s1") & (frame["item"] == "i1")).to_numpy()
    day = np.arange(len(y)) // 12
    known, asked = (day < 145) & (~is_new | (day >= 142)), is_new & (day >= 145)
    model = dn.StreamRegressor()
    model.partial_fit(frame[known], y[known])
    assert relative_error(model, frame[asked], mean[asked]) < 0.15


def test_bands_of_random_walks_grow_with_the_root_of_the_steps():
    frame, _, _ = panel(steps=330)
    walks = 1000 + np.random.default_rng(0).normal(size=(330, 12)).cumsum(axis=0)
    model = dn.StreamRegressor()
    model.partial_fit(frame[: 300 * 12], walks[:300].ravel())
    widths = np.diff(model.predict_interval(frame[300 * 12 :], 0.8)).reshape(30, 12).mean(axis=1)
    ahead = np.array([1, 4, 12, 25])
    assert widths[ahead - 1] == pytest.approx(2 * stats.norm.ppf(0.9) * ahead**0.5, rel=0.3)


def test_a_wrong_time_and_an_error_code_pass():
    frame, y, mean = panel()
    frame.loc[605, "at"], y[706] = pd.Timestamp("2031-01-01"), -9999
    model = dn.StreamRegressor()
    model.partial_fit(frame[:-84], y[:-84])
    assert relative_error(model, frame[-84:], mean[-84:]) < NOISE


def test_events_at_random_times_are_no_series():
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    times = pd.to_datetime(1.7e9 + draw.exponential(60, 3000).cumsum(), unit="s")
    frame = pd.DataFrame({"at": times, "user": [f"u{i}" for i in draw.integers(0, 900, 3000)]})
    model.partial_fit(frame, draw.normal(size=3000))
    assert model.series_.get("count", 0) <= 1


def test_events_that_often_share_their_minute_are_no_series():
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    minutes = np.floor(draw.exponential(1, 3000).cumsum())
    frame = pd.DataFrame({"at": pd.to_datetime(1.7e9 + 60 * minutes, unit="s")})
    model.partial_fit(frame, draw.normal(size=3000))
    assert model.series_ == {}


def test_ids_that_never_return_get_few_records():
    frame, y, _ = panel(steps=3, shops=1, items=3000)
    frame["item"] = [f"i{row}" for row in range(len(y))]
    assert sys.getsizeof(dn.StreamRegressor().partial_fit(frame, y)) < 5000 * len(y) / 2


def test_thousands_of_series_are_all_found():
    frame, y, _ = panel(steps=7, shops=30, items=70)
    found = dn.StreamRegressor().partial_fit(frame, y).series_
    assert (set(found["columns"]), found["count"]) == ({"shop", "item"}, 2100)


def test_series_are_saved_and_forgotten():
    frame, y, _ = panel(steps=60)
    model = dn.StreamRegressor(horizon=timedelta(days=3))
    model.partial_fit(frame[:400], y[:400])
    copy = pickle.loads(pickle.dumps(model))
    for each in model, copy:
        each.partial_fit(frame[400:600], y[400:600])
    first, second = (each.predict_quantiles(frame[600:], [0.2, 0.7]) for each in (model, copy))
    assert np.array_equal(first, second)
    model.forget("shop", "s1")
    assert model.series_["count"] == copy.series_["count"] - 4


def test_a_backtest_with_a_horizon_matches_numpy(tmp_path):
    frame, y, _ = panel()
    options = {"horizon": timedelta(days=10), "warmup": 12 * 60, "coverage": 0.8}
    path = tmp_path / "rows.csv"
    result = dn.evaluate(dn.StreamRegressor(), (frame, y), time="at", predictions=path, **options)
    rows, wide = pd.read_csv(path)[720:], y.reshape(-1, 12)
    errors = np.abs(rows["prediction"] - rows["target"]).to_numpy().reshape(-1, 12)
    scale = np.abs(wide[7:] - wide[:-7]).mean(axis=0)
    assert result.mase == pytest.approx(np.mean(errors.mean(axis=0) / scale))
    assert result.baselines["seasonal"].mae == pytest.approx(
        np.abs(wide[60:] - wide[46:-14]).mean()
    )
    ends = {"low": 0.1, "high": 0.9}.items()
    losses = [mean_pinball_loss(rows["target"], rows[end], alpha=level) for end, level in ends]
    assert result.pinball_loss == pytest.approx(np.mean(losses))
    assert result.mase < result.baselines["seasonal"].mase
    assert 0.72 < result.interval_coverage < 0.88
    result.save_report(tmp_path / "report.html")
    assert "s0, i1" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(ValueError, match="needs each row's time"):
        dn.evaluate(dn.StreamRegressor(), (frame, y), **options)


def test_the_level_of_the_targets_does_not_change_a_backtest():
    X = np.random.default_rng(0).normal(size=(500, 2))
    low, high = (dn.evaluate(dn.StreamRegressor(), (X, X[:, 0] + c), delay=3) for c in (0, 1e5))
    assert high.warmup == 4
    assert high.r2 == pytest.approx(low.r2, abs=0.05)


def test_quantiles_follow_a_skewed_target_and_never_cross():
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    X, levels = draw.normal(size=(6200, 1)), np.linspace(0.001, 0.999, 101)
    parts = []
    for rows in np.split(X[:6000], 12):
        model.partial_fit(rows, draw.lognormal(0, 0.8, len(rows)))
        parts.append(model.predict_quantiles(X[6000:], levels))
    found = np.concatenate(parts[::-1])
    assert np.all(np.diff(found) >= 0)
    assert found.min() >= 0
    assert stats.lognorm(0.8).cdf(found).mean(axis=0) == pytest.approx(levels, abs=0.06)
    assert model.predict_quantiles_one(X[6000], levels[::-1]) == found[0, ::-1].tolist()
    for bad, error in ([0.5, 1], ValueError), ([np.nan], ValueError), (0.5, TypeError):
        with pytest.raises(error, match="level"):
            model.predict_quantiles_one(X[0], bad)


def test_intervals_hold_when_targets_are_thousands_of_rows_late():
    draw = np.random.default_rng(1)
    X = draw.normal(size=(14_000, 2))
    y = 3 * X[:, 0] + draw.normal(size=len(X))
    result = dn.evaluate(dn.StreamRegressor(), (X, y), delay=3000, warmup=5000, window=1500)
    assert result.curves["interval_coverage"].min() > 0.8


def test_rare_large_amounts_keep_their_mean():
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    X = draw.normal(size=(30_000, 1))
    y = (draw.random(len(X)) < 0.001) * draw.uniform(300, 700, len(X))
    model.partial_fit(X, y)
    assert model.predict(X[:500]).mean() == pytest.approx(y.mean(), rel=0.6)


@pytest.mark.parametrize(
    ("zeros", "delay"), [(0.5, 0), (0.9, 0), (0.98, 0), (0.98, 2000), (0.997, 0)]
)
def test_a_series_of_zeros_and_amounts_keeps_its_mean(zeros, delay):
    draw, model, count = np.random.default_rng(0), dn.StreamRegressor(), 20_000
    rows = [{"shop": f"s{shop}"} for shop in draw.integers(20, size=count)]
    y, said = (draw.random(count) > zeros) * draw.lognormal(3, 0.7, count), []
    for row, x in enumerate(rows):
        said.append(model.observe(x, row, time=row))
        model.reveal(row - delay, y[row - delay])
    assert model.series_["count"] == 1
    assert np.mean(said[5000:]) == pytest.approx(
        pd.Series(y).expanding().mean()[5000:].mean(), rel=0.2
    )


def test_rare_gains_and_losses_cancel():
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    X = draw.normal(size=(8000, 1))
    y = (draw.random(len(X)) < 0.1) * draw.normal(0, 10, len(X))
    assert abs(model.partial_fit(X, y).predict(X[:500]).mean()) < 0.5 * y.clip(0).mean()


def test_lumpy_demand_keeps_its_mean_when_asked_ahead():
    frame, _, mean = panel(steps=500, shops=4, items=10)
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    y, ratios = (draw.random(len(mean)) < 0.04) * mean * draw.lognormal(0, 0.5, len(mean)), []
    for rows in np.split(np.arange(len(y)), 50):
        ratios.append(np.mean(model.predict(frame.loc[rows]) / mean[rows]) / np.mean(y / mean))
        model.partial_fit(frame.loc[rows], y[rows])
    assert np.mean(ratios[25:]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("place", [0, 5, 500])
def test_one_error_code_among_counts_is_forgotten(place):
    draw, model = np.random.default_rng(0), dn.StreamRegressor()
    X, y = draw.normal(size=(1500, 1)), draw.poisson(0.3, 1500).astype(float)
    y[place] = -9999
    model.partial_fit(X, y)
    assert model.predict(X[:100]).mean() == pytest.approx(0.3, abs=0.12)
    assert model.predict_interval(X[:100], 0.99).min() == 0


def test_intermittent_demand_has_quantiles_of_zero():
    frame, _, _ = panel(steps=250)
    rates = np.tile(np.geomspace(0.03, 0.6, 12), 250)
    y, model = np.random.default_rng(0).poisson(rates), dn.StreamRegressor()
    model.partial_fit(frame[:-120], y[:-120])
    found = model.predict_quantiles(frame[-120:], [0.1, 0.3])
    assert np.mean(found == stats.poisson(rates[-120:, None]).ppf([0.1, 0.3])) > 0.95
    assert model.predict(frame[-120:]).mean() == pytest.approx(rates.mean(), rel=0.3)
