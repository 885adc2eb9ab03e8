from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from pydynnn import _core
from pydynnn.trainers import Backprop

from .reference import Training, finite_differences, half_plane, mse, outputs, random_rows

# Inputs, hidden units and classes: every group size, and both sides of each vector width.
SHAPES = [
    *[(1, 1, 2), (2, 2, 2), (2, 3, 3), (3, 4, 2), (4, 5, 4), (10, 6, 2), (7, 7, 5), (3, 8, 2)],
    *[(5, 9, 9), (2, 13, 6), (15, 15, 15), (16, 16, 16), (17, 17, 17), (3, 33, 2)],
]


@pytest.mark.parametrize(("inputs", "hidden", "classes"), SHAPES)
def test_objective_agrees_with_numpy(isa, inputs, hidden, classes):
    rng = np.random.default_rng(1)
    for rows in (1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 129):
        X, y = random_rows(rows, inputs, classes)
        row_weights = rng.uniform(0.1, 3, rows)
        objective = _core.Objective(
            X, y, classes=classes, hidden=hidden, penalty=0.01, sample_weight=row_weights
        )
        weights = rng.normal(size=objective.dimensions)
        expected = mse(weights, X, y, hidden, row_weights)
        assert objective.mse(weights) == pytest.approx(expected, abs=4e-4 if rows < 60 else 6e-5)
        penalty = objective(weights) - objective.mse(weights)
        assert penalty == pytest.approx(0.01 * weights @ weights, rel=1e-5)


def test_quick_sigmoid_keeps_its_stated_error(isa):
    # With only an output bias z and a target of 0, the error is sigmoid(z) ** 2.
    z = np.r_[-1e30, np.linspace(-12, 12, 20_001), 1e30]
    weights = np.zeros((len(z), 4))
    weights[:, -1] = z
    sigmoid = np.sqrt(_core.Objective([[0.0]], [0], classes=2, hidden=1)(weights))
    assert np.abs(sigmoid - expit(z)).max() < 1.7e-4
    assert np.diff(sigmoid).min() > -5e-7
    assert (sigmoid[0], sigmoid[-1]) == pytest.approx((0, 1), abs=2e-7)


@pytest.mark.parametrize(("inputs", "hidden", "classes"), SHAPES)
def test_outputs_agree_with_numpy(inputs, hidden, classes):
    X, y = random_rows(20, inputs, classes)
    size = _core.Objective(X, y, classes=classes, hidden=hidden).dimensions
    weights = np.random.default_rng(1).normal(size=size)
    found = _core.network_outputs(weights, X, classes=classes, hidden=hidden)
    np.testing.assert_allclose(found, outputs(weights, X, hidden), atol=2e-6)


@cache
def four_steps(inputs, hidden, classes):
    """Give a scenario of one epoch over four rows, and where finite differences say it ends."""
    # Copies of one row make the order of the epoch irrelevant.
    x, label = random_rows(1, inputs, classes)
    rows = {"X": np.repeat(x, 5, axis=0), "y": np.repeat(label, 5)}
    rows.update(classes=classes, hidden=hidden, penalty=0.002)
    trainer = Backprop(learning_rate=0.3, momentum=0.6, initial_range=1)
    weights = Training(trainer, _core.Objective(**rows), seed=5).state()["best"]

    def loss(w):
        return (classes if classes > 2 else 1) / 2 * (mse(w, x, label, hidden) + 0.002 * w @ w)

    step = 0.0
    for _ in range(4):
        step = 0.6 * step - 0.3 * finite_differences(loss, weights)
        weights = weights + step
    return dict(rows, window=5, step=1, frequency=1, trainer=trainer, seeds=[5]), weights


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("laned", [False, True])
def test_backprop_steps_follow_finite_differences(isa, laned, shape):
    scenario, expected = four_steps(*shape)
    result = _core.run_scenario(**scenario, snapshots=True, laned=laned)
    np.testing.assert_allclose(result["weights"][0, 0], expected, atol=5e-6)


def test_an_epoch_takes_each_row_once_by_its_weight(isa):
    X, y = random_rows(150, 3, 3)
    row_weights = np.random.default_rng(1).uniform(0.1, 3, 150)
    objective = _core.Objective(X, y, classes=3, hidden=4, sample_weight=row_weights)
    trainer = Backprop(learning_rate=1e-4, momentum=0, initial_range=0.1)
    training = Training(trainer, objective, seed=0)
    before = training.state()["best"]
    training.run(objective, 1)
    gradient = finite_differences(lambda w: mse(w, X, y, 4, row_weights), before)
    moved = (before - training.state()["best"]) / (1e-4 * 150 * 3 / 2)
    np.testing.assert_allclose(moved, gradient, atol=5e-5)


def test_weights_that_are_not_finite_score_infinity(isa):
    objective = half_plane()
    weights = np.zeros((3, objective.dimensions))
    weights[1, 0], weights[2, -1] = np.nan, np.inf
    np.testing.assert_allclose(objective(weights), [0.25, np.inf, np.inf], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[np.nan]]}, "scaled"),
        ({"X": [1.0]}, "table"),
        ({"y": [2]}, "from 0 to 1"),
        ({"y": [0.5]}, "whole numbers"),
        ({"y": [0, 1]}, "a target for each"),
        ({"hidden": 0}, "hidden"),
        ({"penalty": -1}, "penalty"),
        ({"sample_weight": [0]}, "positive"),
    ],
)
def test_objective_refuses_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        _core.Objective(**{"X": [[1.0]], "y": [0], "classes": 2, "hidden": 1, **change})


def test_objective_refuses_weights_of_another_size():
    with pytest.raises(ValueError, match=r"shape \(13,\)"):
        half_plane()(np.zeros(12))
