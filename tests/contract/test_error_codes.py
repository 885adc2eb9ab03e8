"""Error codes cost no more than gaps would, and what only looks like one is kept."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pydynnn as dn
from tests.contract.rows import state

COLUMNS = {
    "normal": lambda rng, rows: rng.normal(20, 3, rows),
    "skewed": lambda rng, rows: rng.exponential(size=rows),
    "flag": lambda rng, rows: rng.integers(2, size=rows).astype(float),
    "grades": lambda rng, rows: rng.integers(1, 6, size=rows).astype(float),
    "sparse": lambda rng, rows: rng.random(rows) * (rng.random(rows) < 0.3),
}


def table(rows):
    rng = np.random.default_rng(0)
    return np.column_stack([make(rng, rows) for make in COLUMNS.values()])


def scattered(shape):
    mask = np.random.default_rng(1).random(shape) < 0.1
    mask[0] = True
    return mask


def outages(shape):
    return np.broadcast_to((np.arange(shape[0])[:, None] % 700) >= 500, shape)


def passed(X, model=None):
    """Give the values that reach the learner, and the scaler's centres and deviations."""
    model = dn.DDD() if model is None else model
    parts = []
    for start in range(0, len(X), 1000):  # only the newest rows are saved with their plain values
        rows = X[start : start + 1000]
        for key, x in enumerate(rows, start):
            model.observe(x, key)
        arrays = model._snapshot()[2]
        parts.append(arrays["waiting/raw"][-rows.size :])
    raw = np.concatenate(parts).reshape(X.shape)
    return raw, arrays["scaler/centre"], np.sqrt(arrays["scaler/variance"])


@pytest.mark.parametrize("where", [scattered, outages])
def test_a_well_known_code_gives_the_very_model_that_gaps_give(make, where):
    X = table(900)
    y, mask = X[:, 0] > 20, where(X.shape)
    codes = np.random.default_rng(2).choice([-9999, -999.9, 65535, 2**31 - 1, 999999], X.shape)
    coded, gaps = np.where(mask, codes, X), np.where(mask, np.nan, X)
    assert_array_equal(
        make().partial_fit(coded, y).predict_proba(coded),
        make().partial_fit(gaps, y).predict_proba(gaps),
    )


@pytest.mark.parametrize("where", [scattered, outages])
@pytest.mark.parametrize("code", [999, 123456, -7777.5, 1e30])
def test_any_far_value_that_several_columns_repeat_becomes_missing(isa, where, code):
    X = table(1900)
    mask = where(X.shape)
    raw, centre, deviation = passed(np.where(mask, code, X))
    assert_array_equal(raw[800:], np.where(mask, np.nan, X)[800:])
    assert_allclose(centre, X.mean(axis=0), rtol=0.1)
    assert_allclose(deviation, X.std(axis=0), rtol=0.1)


@pytest.mark.parametrize("where", [scattered, outages])
@pytest.mark.parametrize("value", [30_000, 0])
def test_a_far_value_of_one_column_keeps_its_meaning_and_spares_the_rest(where, value):
    X = np.random.default_rng(0).normal(1000, 5, (1900, 1))
    mask = where(X.shape)
    raw, centre, deviation = passed(np.where(mask, value, X))
    assert_array_equal(raw[~mask], X[~mask])
    assert (abs(raw[mask] - 1000)[50:] > abs(X - 1000).max()).all()
    assert_allclose([centre[0] - 1000, deviation[0]], [0, 5], atol=0.5)


def test_ordinary_columns_pass_unchanged(isa):
    rng, rows = np.random.default_rng(0), 3000
    sometimes = rng.random(rows) < 0.3
    awkward = [
        sometimes * 1e6,
        (rng.random(rows) < 0.01) * 999.0,
        sometimes * 255.0,
        sometimes * rng.normal(1000, 5, rows),
        rng.choice([0, 9.99, 99, 499], rows, p=[0.9, 0.05, 0.04, 0.01]),
        rng.integers(-1, 2, rows),
        rng.poisson(0.05, rows),
        rng.lognormal(0, 3, rows),
        9000 + np.arange(rows),  # it passes 9999
        np.round(rng.normal(0, 60, rows)),
    ]
    X = np.column_stack([table(rows), *awkward])
    assert_array_equal(passed(X)[0][50:], X[50:])


@pytest.mark.parametrize(
    ("unit", "shift"), [(10, 0), (0.1, 0), (1000, 0), (1e-3, 0), (1e6, 0), (1, 273)]
)
def test_a_change_of_level_or_unit_in_every_column_is_followed(unit, shift):
    X = np.tile(table(1900), 3)
    X[1500:] = X[1500:] * unit + shift
    raw, centre, deviation = passed(X)
    assert_array_equal(raw[1700:], X[1700:])
    # What the scaler has yet to follow is less than a learner makes up for.
    assert (abs(centre - X[1500:].mean(axis=0)) < 2 * deviation).all()
    assert (abs(np.log2(deviation / X[1500:].std(axis=0))) < 1.5).all()


def test_fit_takes_codes_for_gaps():
    X = table(400)
    y, mask = X[:, 0] > 20, scattered(X.shape)
    model = dn.NetworkClassifier(trainer="bp").fit(np.where(mask, 123456, X), y, iterations=5)
    window = model._snapshot()[2]["learner/history/raw"].reshape(-1, 5)
    expected = np.where(mask, np.nan, X)[100:]
    assert_array_equal(np.sort(window, axis=0), np.sort(expected, axis=0))


def test_a_model_resumes_exactly_while_it_judges_codes():
    X = table(1100)
    X[600:] *= 0.1
    X = np.where(scattered(X.shape) | outages(X.shape), 123456, X)
    y, resumed = np.arange(1100) % 2, dn.StreamClassifier()
    for rows in np.split(np.arange(1100), [*range(1, 40), *range(40, 1100, 9)]):
        resumed = copy.deepcopy(resumed).partial_fit(X[rows], y[rows])
    assert state(resumed) == state(dn.StreamClassifier().partial_fit(X, y))
