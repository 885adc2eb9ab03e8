"""The pool's arithmetic against float64 NumPy and finite differences, on every instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import pydynnn as dn
from tests.pool import reference
from tests.pool.state import read, without

SHAPES = [(1, 2), (3, 3), (7, 5), (8, 2), (9, 9), (15, 4), (16, 17), (17, 2), (33, 3)]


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
    assert np.quantile(errors, 0.75) < (1e-3 if state.features > 1 else 5e-3)
    assert np.quantile(errors, 0.9) < 0.02


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [20, 129, 2200])
def test_predictions_match_the_reference(isa, shape, rows):
    X, y = stream(rows + 20, *shape)
    model = dn.StreamClassifier(latest_labels=rows == 129)
    model.partial_fit(X[:rows], y[:rows], sample_weight=1 + np.arange(rows) % 3)
    assert_predictions_match(model, X[rows:])


@pytest.mark.parametrize("rows", [3, 5, 15, 16, 17])
def test_fewer_rows_than_voters(isa, rows):
    X, y = stream(rows + 20, 5, 3)
    assert_predictions_match(dn.StreamClassifier().partial_fit(X[:rows], y[:rows]), X[rows:])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_networks_alone_match_closely(isa, shape):
    X, y = stream(320, *shape)
    model = without("short_neighbours", "long_neighbours").partial_fit(X[:300], y[:300])
    state = read(model)
    for x, actual in zip(X[300:], model.predict_proba(X[300:]), strict=True):
        inputs = reference.net_inputs(state, x)
        said = np.array([reference.net_probabilities(net, inputs, []) for net in state.nets])
        expected = softmax(state.trust[:4] @ np.log1p(said * state.classes / 0.006))
        assert_allclose(actual, expected, atol=2e-5)


def around_one_lesson(model, rows, shape):
    """Give the states before and after a row, the row, and a label that the model doubts."""
    X, y = stream(rows + 1, *shape)
    model.partial_fit(X[:rows], y[:rows])
    before, label = read(model), int(model.predict_proba(X[rows:]).argmin())
    model.learn_one(X[rows], label)
    return before, read(model), X[rows], label


@pytest.mark.parametrize("shape", [(1, 2), (5, 3)])
@pytest.mark.parametrize(("member", "step"), [(0, 0.4), (1, 0.15), (2, 0.07)])
def test_a_network_steps_down_its_gradient(isa, shape, member, step):
    before, after, x, label = around_one_lesson(without("replay", latest_labels=True), 100, shape)
    net, inputs = before.nets[member], reference.net_inputs(before, x)
    hidden = reference.hidden(net, inputs, before.latest)
    step *= 1 + 600 / (200 + before.lessons)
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
    before, after, _, _ = around_one_lesson(without("recall"), 399, (5, 3))
    take = 8 / (8 + 0.15 * after.concept_rows)
    for name, old in before.nets[3].items():
        assert_allclose(after.nets[3][name], old + take * (after.nets[2][name] - old), atol=1e-6)


def test_trust_steps_down_the_gradient_of_the_vote(isa):
    before, after, x, label = around_one_lesson(dn.StreamClassifier(), 300, (5, 3))
    opinions = reference.opinions(before, x)
    slope = gradient(lambda: np.log(softmax(before.trust @ opinions)[label]), before.trust)[:6]
    step = 0.003 * (1 + 1000 / 400) / np.sqrt(after.gradient_energy)
    expected = np.maximum(before.trust[:6] + step * (slope - slope.mean() / 2), 0)
    assert_allclose(after.trust, [*expected, 0, 0], atol=2e-4)
    assert abs(after.trust - before.trust).max() > 2e-3


@pytest.mark.parametrize("features", [3, 17])
def test_relevance_steps_down_the_ratio_of_distances(isa, features):
    before, after, x, label = around_one_lesson(dn.StreamClassifier(), 300, (features, 2))
    memory, level = before.long, reference.views(before, x)[2]
    chosen, votes = reference.voters(memory, level, reference.long_slots(features), 0.03, 4)
    right = memory.labels[chosen] == label
    hit, miss = (votes * right).argmax(), (votes * ~right).argmax()
    gaps, logarithms = abs(memory.points[chosen[[hit, miss]]] - level), np.log(memory.relevance)
    slope = gradient(
        lambda: np.diff(np.log(gaps @ np.exp(logarithms) + 1e-3 * features))[0], logarithms
    )
    closeness = 4 * votes[hit] * votes[miss] / (votes[hit] + votes[miss]) ** 2
    expected = memory.relevance * (1 + 0.03 * closeness * features * slope)
    expected += 2e-4 * (1 - expected)
    assert_allclose(after.long.relevance, expected / expected.mean(), rtol=3e-4)
    assert abs(after.long.relevance / memory.relevance - 1).max() > 1e-3


@pytest.mark.parametrize("shape", SHAPES)
def test_input_statistics_advance_by_one_row(isa, shape):
    before, after, x, _ = around_one_lesson(dn.StreamClassifier(), 200, shape)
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
