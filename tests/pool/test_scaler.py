"""The shared scaler, seen through the state of a model that it serves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.pool.state import read, without

COLUMNS = {
    "centred": lambda rng, rows: rng.normal(size=rows),
    "offset": lambda rng, rows: 1000 + rng.normal(size=rows),
    "skewed": lambda rng, rows: rng.exponential(size=rows),
    "binary": lambda rng, rows: rng.integers(2, size=rows).astype(float),
    "sparse": lambda rng, rows: rng.random(rows) * (rng.random(rows) < 0.3),
}


def scaler_after(X):
    model = without("short_neighbours", "long_neighbours", "replay")
    return read(model.partial_fit(np.reshape(X, (len(X), -1)), np.zeros(len(X), int))).scaler


def assert_describes(scaler, values, slack):
    assert abs(scaler.centre[0] - values.mean()) < slack * values.std()
    assert scaler.factor[0] * values.std() == pytest.approx(1, abs=slack)


@pytest.mark.parametrize("features", [1, 2, 3, 4, 7, 8, 9, 17])
def test_it_finds_the_mean_and_spread_of_what_is_not_missing(isa, features):
    rng = np.random.default_rng(features)
    X = rng.uniform(-1, 1, (500, features))
    X[:6] = [[-1], [1]] * 3  # so that no value passes for an outlier
    X[6:][rng.random((494, features)) < 0.2] = np.nan
    X = X * 10.0 ** rng.integers(-9, 9, features) + 1e-9
    scaler = scaler_after(X)
    assert_allclose(scaler.centre, np.nanmean(X, axis=0), rtol=1e-9)
    assert_allclose(scaler.factor, 1 / np.nanstd(X, axis=0), rtol=1e-9)


def test_time_stamps_keep_their_resolution(isa):
    stamps = 1.7e9 + np.arange(1000) / 1000
    assert_describes(scaler_after(stamps), stamps, 1e-3)


def test_a_constant_or_empty_column_has_no_factor(isa):
    assert not scaler_after(np.tile([0.1, 0, 1.7e9, np.nan, np.inf], (300, 1))).factor.any()


@pytest.mark.parametrize("outlier", [1e6, -1e30, 1e300, np.inf])
@pytest.mark.parametrize("row", [0, 1, 2, 900])
def test_one_outlier_leaves_little_trace(isa, outlier, row):
    clean = np.random.default_rng(0).normal(size=1000)
    assert_describes(scaler_after(np.insert(clean, row, outlier)), clean, 0.1)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_it_follows_a_change_of_unit_within_200_rows(isa, column, unit):
    values = COLUMNS[column](np.random.default_rng(0), 3200)
    changed = np.concatenate([values[:3000], unit * values[3000:]])
    assert_describes(scaler_after(changed), unit * values, 0.3)


@pytest.mark.parametrize("outlier", [99, -1e9])
@pytest.mark.parametrize("row", [0, 50])
def test_an_outlier_before_a_flag_first_changes_leaves_little_trace(isa, outlier, row):
    flag = np.arange(1400) // 200 % 2 * 1.0
    assert_describes(scaler_after(np.insert(flag, row, outlier)), flag[200:], 0.1)


def test_it_follows_a_change_of_origin(isa):
    values = np.random.default_rng(0).normal(size=3200)
    changed = np.concatenate([values[:3000], values[3000:] + 273])
    assert_describes(scaler_after(changed), values + 273, 0.3)


def test_ordinary_columns_never_start_afresh_after_their_first_steps(isa):
    rng, rows = np.random.default_rng(0), np.arange(6000)
    awkward = [rng.random(6000) < 0.01, rows // 500 == 7, rng.lognormal(size=6000), 1.7e9 + rows]
    X = np.column_stack([*(make(rng, 6000) for make in COLUMNS.values()), *awkward])
    for end in (2020, 4000, 6000):
        assert (scaler_after(X[:end]).count == 2000).all()
