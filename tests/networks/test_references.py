"""Batch descent and linear outputs against finite differences, and populations against NumPy."""

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _core
from pydynnn.trainers import NAMES, Trainer

from . import populations
from .reference import Training, finite_differences, mse, outputs, random_rows


@pytest.mark.parametrize("classes", [2, 3, None])
@pytest.mark.parametrize(("rows", "hidden"), [(5, 1), (1100, 5)])
def test_a_batch_epoch_is_one_step_down_the_gradient(isa, classes, rows, hidden):
    X, y = random_rows(rows, 3, classes)
    weights = np.random.default_rng(1).uniform(0.1, 1, rows)
    objective = _core.Objective(
        X, y, classes=classes, hidden=hidden, penalty=0.01, sample_weight=weights
    )
    training = Training(dn.Backprop(batch=True, learning_rate=2), objective, seed=0)
    # Half the error summed over the outputs; a linear output takes a sixteenth of the rate.
    rate = {2: 1, 3: 3, None: 1 / 16}[classes]
    point, step = training.state()["points"][0].astype(float), 0
    for _ in range(3):
        slope = finite_differences(lambda w: mse(w, X, y, hidden, weights) + 0.01 * w @ w, point)
        step = 0.5 * step - rate * slope
        point = point + step
        training.run(objective, 1)
        np.testing.assert_allclose(training.state()["points"][0], point, atol=1e-5)


@pytest.mark.parametrize("hidden", [1, 4, 19])
def test_a_linear_output_and_its_error(isa, hidden):
    X, y = random_rows(150, 3, None)
    objective = _core.Objective(X, y, classes=None, hidden=hidden)
    weights = np.random.default_rng(0).normal(size=objective.dimensions)
    assert objective(weights) == pytest.approx(mse(weights, X, y, hidden), rel=1e-3)
    found = _core.network_outputs(weights, X, classes=None, hidden=hidden)
    np.testing.assert_allclose(found, outputs(weights, X, hidden, linear=True), atol=1e-5)


@pytest.mark.parametrize("laned", [False, True])
def test_an_online_epoch_follows_the_gradient_of_a_linear_output(isa, laned):
    X, y = random_rows(200, 3, None)
    trainer = dn.Backprop(learning_rate=16e-5, momentum=0, initial_range=0.1)
    ends = _core.run_scenario(
        X, y, classes=None, hidden=4, window=100, step=100, frequency=1, trainer=trainer,
        seeds=[3], snapshots=True, laned=laned,
    )["weights"][0]  # fmt: skip
    rows = 100 + _core.split_window(3, 100, 1)[0]
    gradient = finite_differences(lambda w: mse(w, X[rows], y[rows], 4), ends[0])
    np.testing.assert_allclose((ends[0] - ends[1]) / (1e-5 * 80 / 2), gradient, atol=2e-3)


@pytest.mark.parametrize(
    "trainer",
    [
        *({"name": "bp", "momentum": 0.999, "batch": batch} for batch in (False, True)),
        {"name": "hybrid", "decay": 0},
    ],
)
def test_a_linear_output_stays_finite_at_the_highest_rate(isa, trainer):
    objective = _core.Objective(*random_rows(70, 3, None), classes=None, hidden=8)
    training = Training(Trainer.of(trainer | {"learning_rate": 100}), objective, seed=0)
    training.run(objective, 500)
    assert all(np.isfinite(training.state()[part]).all() for part in ("points", "steps", "best"))


@pytest.mark.parametrize("classes", [2, 3, None])
@pytest.mark.parametrize(
    "trainer",
    [dn.AdaptivePSO(particles=12), dn.GeneticAlgorithm(individuals=10), dn.Hybrid(patience=1)],
    ids=lambda trainer: trainer.name,
)
def test_a_population_matches_numpy_through_a_change(isa, trainer, classes):
    X, _ = random_rows(70, 2, 2)
    concepts = [sign * X.sum(axis=1) for sign in (1, -1)]
    if classes is not None:
        concepts = [np.digitize(y, [0, 1][: classes - 1]) for y in concepts]
    objectives = [_core.Objective(X, y, classes=classes, hidden=3) for y in concepts]
    training = Training(trainer, objectives[0], seed=0)
    reference = getattr(populations, type(trainer).__name__)(trainer, training.state(), 3)
    for objective, y in zip(objectives, concepts, strict=True):
        training.notify()
        reference.change(X, y)
        for _ in range(3):
            training.run(objective, 1)
            reference.step()
            state = training.state()
            np.testing.assert_allclose(state["points"], reference.points, atol=2e-3)
            np.testing.assert_allclose(state["best"], reference.best, atol=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_every_trainer_fits_a_function(name):
    X, _ = random_rows(200, 2, None)
    objective = _core.Objective(X, np.tanh(X[:, 0]) + X[:, 1] / 2, classes=None, hidden=4)
    training = Training(Trainer.of(name), objective, seed=0)
    training.run(objective, 300)
    assert training.state()["best_value"] < 0.03
