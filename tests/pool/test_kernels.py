"""The pool's arithmetic against float64 NumPy and finite differences, on every instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from tests.pool import reference
from tests.pool.state import read, without

SHAPES = [(1, 2), (3, 3), (7, 5), (8, 2), (9, 9), (15, 4), (16, 17), (17, 2), (33, 3)]


def plain(*parts, **parameters):
    """The members that every row reaches, each doing all its work."""
    return without("easy_rows", "sparse", "late_neighbours", "discriminant", *parts, **parameters)


def stream(rows, features, classes):
    """Signed and positive columns, a tenth of the values missing, and overlapping classes."""
    rng = np.random.default_rng([rows, features, classes])
    y = np.concatenate([np.arange(classes), rng.integers(classes, size=rows - classes)])
    X = rng.normal(size=(rows, features)) + rng.normal(size=(classes, features))[y] / features**0.5
    X[:, ::2] = np.exp(X[:, ::2])
    return np.where(rng.random(X.shape) < 0.1, np.nan, X), y


def gradient(function, values, step=1e-6):
    """Central differences in every element of `values`, which `function` reads."""
    result = np.zeros_like(values)
    for index in np.ndindex(values.shape):
        kept = values[index]
        values[index] = kept + step
        above = function()
        values[index] = kept - step
        result[index] = (above - function()) / (2 * step)
        values[index] = kept
    return result


def assert_predictions_match(model, X):
    state = read(model)
    expected = [reference.probabilities(state, x) for x in X]
    errors = abs(model.predict_proba(X) - expected).max(axis=1)
    # Rounding to 16 bits can swap two neighbours that are all but tied, in a row or two.
    assert np.quantile(errors, 0.75) < (1.5e-3 if state.features > 1 else 5e-3)
    assert np.quantile(errors, 0.9) < 0.02


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [20, 129, 2200])
def test_predictions_match_the_reference(isa, shape, rows):
    X, y = stream(rows + 20, *shape)
    model = plain(latest_labels=rows == 129)
    model.partial_fit(X[:rows], y[:rows], sample_weight=1 + np.arange(rows) % 3)
    assert_predictions_match(model, X[rows:])


@pytest.mark.parametrize("rows", [3, 5, 15, 16, 17])
def test_fewer_rows_than_voters(isa, rows):
    X, y = stream(rows + 20, 5, 3)
    assert_predictions_match(plain().partial_fit(X[:rows], y[:rows]), X[rows:])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_networks_alone_match_closely(isa, shape):
    X, y = stream(320, *shape)
    model = plain("short_neighbours", "long_neighbours").partial_fit(X[:300], y[:300])
    state = read(model)
    for x, actual in zip(X[300:], model.predict_proba(X[300:]), strict=True):
        inputs = reference.net_inputs(state, x)
        said = np.array([reference.net_probabilities(net, inputs, []) for net in state.nets])
        expected = softmax(state.weights @ reference.combiner_inputs(state, said))
        assert_allclose(actual, expected, atol=2e-5)


def around_one_update(model, rows, shape):
    """Give the states before and after a row, the row, and a label that the model doubts."""
    X, y = stream(rows + 1, *shape)
    model.partial_fit(X[:rows], y[:rows])
    before, label = read(model), int(model.predict_proba(X[rows:]).argmin())
    model.learn_one(X[rows], label)
    return before, read(model), X[rows], label


@pytest.mark.parametrize("shape", [(1, 2), (5, 3)])
@pytest.mark.parametrize(("member", "step"), [(0, 0.4), (1, 0.15), (2, 0.07)])
def test_a_network_steps_down_its_gradient(isa, shape, member, step):
    before, after, x, label = around_one_update(plain("replay", latest_labels=True), 100, shape)
    net, inputs = before.nets[member], reference.net_inputs(before, x)
    hidden = reference.hidden(net, inputs, before.latest)
    step *= 1 + 600 / (200 + before.updates)
    for name, weights in net.items():
        slope = gradient(
            lambda: -np.log(reference.net_probabilities(net, inputs, before.latest)[label]), weights
        )
        if name == "to_classes":
            slope *= 0.5 / (1 + 0.1 * hidden @ hidden)
        else:
            slope /= 1 + 0.1 * (1 + inputs @ inputs)
            slope[..., -1] = 0
        assert abs(slope).max() > 1e-4 or not inputs.any()
        assert_allclose(after.nets[member][name] - weights, -step * slope, atol=1e-5)


def test_the_averaged_network_follows_the_steady_one(isa):
    before, after, _, _ = around_one_update(plain("archive"), 399, (5, 3))
    take = 8 / (8 + 0.15 * after.concept_rows)
    for name, old in before.nets[3].items():
        assert_allclose(after.nets[3][name], old + take * (after.nets[2][name] - old), atol=1e-6)


def test_the_combiner_takes_a_step_of_an_extended_kalman_filter(isa):
    before, after, x, label = around_one_update(plain(), 300, (5, 2))
    columns = reference.columns(before, x)
    slope = gradient(lambda: np.log(softmax(before.weights @ columns)[label]), before.weights)
    p = softmax(before.weights @ columns)[label]
    curvature, gain = (1 + p / (1 - p)) / 2, before.covariance @ slope
    damping = 1 / (1 + curvature * slope @ gain)
    change = before.covariance - curvature * damping * np.outer(gain, gain) - after.covariance
    assert_allclose(change, -np.diag(np.diag(abs(change))), atol=2e-6)
    assert after.weights[1:].min() > 0  # or the step would have been cut short
    assert_allclose(after.weights, before.weights + damping * gain, atol=2e-4)
    assert abs(after.weights - before.weights).max() > 2e-3


@pytest.mark.parametrize("features", [3, 17])
def test_relevance_steps_down_the_ratio_of_distances(isa, features):
    before, after, x, label = around_one_update(plain(), 300, (features, 2))
    ring, level = before.long, reference.views(before, x)[2]
    chosen, votes = reference.voters(ring, level, reference.long_slots(features), 0.03, 4)
    right = ring.labels[chosen] == label
    hit, miss = (votes * right).argmax(), (votes * ~right).argmax()
    gaps, logarithms = abs(ring.points[chosen[[hit, miss]]] - level), np.log(ring.relevance)
    slope = gradient(
        lambda: np.diff(np.log(gaps @ np.exp(logarithms) + 1e-3 * features))[0], logarithms
    )
    closeness = 4 * votes[hit] * votes[miss] / (votes[hit] + votes[miss]) ** 2
    expected = ring.relevance * (1 + 0.035 * closeness * features * slope)
    expected += 2e-4 * (1 - expected)
    assert_allclose(after.long.relevance, expected / expected.mean(), rtol=3e-4)
    assert abs(after.long.relevance / ring.relevance - 1).max() > 1e-3


@pytest.mark.parametrize("shape", SHAPES)
def test_input_statistics_advance_by_one_row(isa, shape):
    before, after, x, _ = around_one_update(plain(), 200, shape)
    standard, missing = reference.standard_level(before, x), np.isnan(x)
    for name, target, rows in (
        ("mean", standard, 25),
        ("spread", abs(standard - before.mean), 100),
        ("negative", x < 0, 201),
    ):
        old = getattr(before, name)
        expected = np.where(missing, old, old + (target - old) / rows)
        assert_allclose(getattr(after, name), expected, atol=2e-6)
    assert_allclose(after.missing, before.missing + (missing - before.missing) / 201, atol=2e-6)


def test_weights_decay_by_a_share_of_their_rate_every_64_updates(isa):
    """A feature that is missing from the row gets no step, so decay alone moves its weights."""
    X, y = stream(130, 3, 2)
    X[128:, 0] = np.nan
    model = plain("replay", "archive").partial_fit(X[:128], y[:128])
    before, after = read(model), read(model.partial_fit(X[128:], y[128:]))
    for net, keep in enumerate([1 - 3e-4 * 64 * 0.4, 1 - 3e-4 * 64 * 0.15, 1]):
        old, new = (state.nets[net]["from_features"][:2] for state in (before, after))
        assert_allclose(new, keep * old, rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 4, 6])
def test_on_a_doubtful_row_the_shortcuts_change_no_prediction(isa, classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 5)), np.r_[:classes, rng.integers(classes, size=150 - classes)]
    assert_predictions_match(without().partial_fit(X[:120], y[:120]), X[120:] / 4)
