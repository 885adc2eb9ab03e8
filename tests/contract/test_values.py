"""No value can poison a model."""

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import numeric, state


def late_accuracy(model, X, y, rows=1000):
    result = dn.evaluate(model, (X, y), window=1)
    assert np.isfinite(result.log_loss)
    assert np.isfinite(model.predict_proba(X[::20])).all()
    state(model)  # saving refuses a state that is not finite
    return result.curve[-rows:].mean()


@pytest.mark.parametrize("row", [0, 1, 1500])
@pytest.mark.parametrize("value", [np.inf, np.nan, 1e300, -1e30, 1e9, 5e-324])
def test_one_bad_value_costs_next_to_nothing(make, value, row):
    X, y = numeric(2500)
    clean = late_accuracy(make(), X, y)
    X[row, 0] = value
    assert late_accuracy(make(), X, y) > clean - 0.04


@pytest.mark.parametrize(
    "column",
    [
        np.full(3000, 7.0),
        np.full(3000, np.nan),
        1.7e9 + np.arange(3000.0),
        np.arange(3000) * 1e-300,
    ],
    ids=["constant", "empty", "time stamp", "tiny"],
)
def test_a_useless_column_does_little_harm(make, column):
    X, y = numeric(3000)
    clean = late_accuracy(make(), X, y)
    X[:, 3] = column
    assert late_accuracy(make(), X, y) > clean - 0.05


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1.0), (0.0, 1e-12), (0.0, 1e20)])
def test_the_origin_and_unit_of_a_column_do_not_matter(make, offset, unit):
    X, y = numeric(3000)
    assert late_accuracy(make(), X * unit + offset, y) > late_accuracy(make(), X, y) - 0.04


@pytest.mark.parametrize("factor", [1000.0, 0.001])
def test_it_recovers_from_a_change_of_unit(entry, factor):
    X, y = numeric(3000 + entry.recovery_rows + 1000)
    X += 3
    clean = late_accuracy(entry.make(), X, y)
    X[3000:, 0] *= factor
    assert late_accuracy(entry.make(), X, y) > clean - 0.05


def test_wild_rows_never_give_a_nan_probability(make, isa):
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (1500, 5)) * 10.0 ** rng.integers(-320, 309, (1500, 5))
    X[rng.random(X.shape) < 0.1] = np.nan
    X[500:1000] = rng.choice([-1e37, 1e37, 0, 1e-37], (500, 5))
    model = make().partial_fit(X, rng.integers(3, size=1500))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    state(model)


def test_rows_without_features_teach_the_commonest_class(make):
    model = make().partial_fit([{}] * 900, ["common", "common", "common", "rare", "common"] * 180)
    assert model.predict_one({}) == "common"


def test_text_is_learned(make):
    rng = np.random.default_rng(0)
    colours = rng.choice(["red", "green", "blue", "grey"], 2500)
    rows = [{"colour": str(colour), "noise": rng.normal()} for colour in colours]
    result = dn.evaluate(make(), (rows, np.isin(colours, ["red", "blue"])), window=500)
    assert result.curve[-1] > 0.95
