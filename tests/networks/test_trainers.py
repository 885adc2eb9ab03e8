import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from pydynnn import _core
from pydynnn.trainers import (
    NAMES,
    ChargedPSO,
    QuantumPSO,
    ReinitialiseAllPSO,
    ReinitialisingPSO,
    Trainer,
)

from .reference import Training, half_plane

SWARMS = ("rpso", "rapso", "cpso", "qpso")
STILL = {"inertia": 0, "cognitive": 0, "social": 0, "max_velocity": None}


def start(name, objective, seed=0, **settings):
    trainer = name if isinstance(name, Trainer) else Trainer.of({"name": name, **settings})
    return Training(trainer, objective, seed=seed)


def advance(training, objective, iterations=1):
    training.run(objective, iterations)
    return training.state()


def positions(state):
    return state["points"][: len(state["steps"])].astype(np.float64)


def personal_bests(state):
    return state["points"][len(state["steps"]) :].astype(np.float64)


@pytest.mark.parametrize("name", NAMES)
def test_learns_a_concept_and_then_its_opposite(isa, name):
    training = start(name, half_plane())
    for objective in (half_plane(penalty=1e-4), half_plane(flipped=True, penalty=1e-4)):
        training.notify()
        state = advance(training, objective, 150)
        assert objective.mse(state["best"]) < 0.04
        assert state["best_value"] == pytest.approx(objective(state["best"]), rel=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_repeats_exactly(isa, name):
    def train(seed):
        return advance(start(name, half_plane(), seed), half_plane(), 20)["points"].tobytes()

    assert train(1) == train(1) != train(2)


@pytest.mark.parametrize("name", SWARMS)
@pytest.mark.parametrize("trouble", ["inertia", "nan"])
def test_a_swarm_stays_finite(name, trouble):
    # Infinity over infinity makes every fitness NaN.
    objective = half_plane(4, sample_weight=np.full(4, np.inf if trouble == "nan" else 1))
    inertia = 2 if trouble == "inertia" else 0.729844
    training = start(name, objective, particles=4, inertia=inertia, max_velocity=None)
    state = advance(training, objective, 100_000)
    assert all(np.isfinite(state[part]).all() for part in ("points", "steps", "best"))
    assert not np.isnan(state["scores"]).any()
    assert (state["best_value"] == np.inf) == (trouble == "nan")


@pytest.mark.parametrize("name", ["bp", "rapso"])
def test_fading_steps_never_become_denormal(isa, name):
    settings = {"momentum": 0.9} if name == "bp" else {"cognitive": 0, "social": 0.1}
    training = start(name, half_plane(), **settings)
    training.run(half_plane(), 3)
    zeros = _core.Objective(np.zeros((8, 2)), [0, 1] * 4, classes=2, hidden=3)
    steps = np.abs(advance(training, zeros, 2000)["steps"])
    assert steps.min() < 1e-12
    assert not ((steps > 0) & (steps < np.finfo(np.float32).tiny)).any()


@pytest.mark.parametrize("name", ["bp", "sbp", "rbp", "srbp"])
def test_only_reinitialising_backprop_forgets_at_a_change(name):
    objective = half_plane()
    training = start(name, objective)
    trained = advance(training, objective, 100)["best_value"]
    training.notify()
    assert (advance(training, objective)["best_value"] > 3 * trained) == ("r" in name)


@pytest.mark.parametrize("name", ["bp", "sbp", "rbp", "srbp"])
def test_only_stagnation_detection_restarts_after_five_idle_epochs(name):
    # Steps this small are lost in rounding, so no epoch after the first sets a new low.
    objective = half_plane()
    training = start(name, objective, learning_rate=1e-9, momentum=0, initial_range=5)
    states = [advance(training, objective) for _ in range(13)]
    jumped = [not np.allclose(a["points"], b["points"]) for a, b in pairwise(states)]
    assert list(np.flatnonzero(jumped) + 2) == ([6, 12] if "s" in name else [])


def test_stagnation_backprop_goes_on_from_its_stored_best():
    objective = half_plane()
    training = start("sbp", objective, learning_rate=1e-9, momentum=0, initial_range=5)
    states = [advance(training, objective) for _ in range(60)]
    tried = [objective(state["points"][0]) for state in states[:-1]]
    assert states[-1]["best_value"] == pytest.approx(min(tried))
    training.notify()
    np.testing.assert_allclose(advance(training, objective)["points"][0], states[-1]["best"])


def test_stopping_evaluations_early_changes_no_decision(isa):
    objective = half_plane(700, penalty=1e-4)
    training = start("qpso", objective)
    before = advance(training, objective)
    for _ in range(40):
        after = advance(training, objective)
        expected = np.minimum(before["scores"], objective(positions(after)))
        np.testing.assert_allclose(after["scores"], expected, rtol=1e-6)
        before = after


def test_velocity_is_inertia_plus_two_independent_pulls(isa):
    objective = half_plane(inputs=20, hidden=10)
    settings = {"inertia": 0.5, "cognitive": 1.2, "social": 1.8, "max_velocity": None}
    training = start("rapso", objective, particles=300, topology="star", **settings)
    before, after = advance(training, objective, 4), advance(training, objective)
    x = positions(before)
    np.testing.assert_allclose(positions(after), x + after["steps"], atol=1e-6)
    own, leader = 1.2 * (personal_bests(before) - x), 1.8 * (before["best"] - x)
    both = (own != 0) & (leader != 0)
    assert both.sum() > 5000
    # A uniform number has mean 1/2 and variance 1/12.
    noise = (after["steps"] - 0.5 * before["steps"] - (own + leader) / 2)[both]
    noise /= np.sqrt((own**2 + leader**2)[both] / 12)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)


@pytest.mark.parametrize("name", SWARMS)
def test_velocity_is_clamped(isa, name):
    objective = half_plane()
    state = advance(start(name, objective, max_velocity=0.01), objective, 3)
    assert np.abs(state["steps"]).max() == np.float32(0.01)


@pytest.mark.parametrize("topology", ["von_neumann", "ring", "star"])
def test_a_particle_follows_the_best_of_its_neighbours(isa, topology):
    objective = half_plane(inputs=20, hidden=10)
    trainer = ReinitialiseAllPSO(particles=20, topology=topology, **{**STILL, "social": 1})
    training = start(trainer, objective)
    before, after = advance(training, objective), advance(training, objective)
    grid = np.arange(20).reshape(5, 4) if topology == "von_neumann" else np.arange(20)
    rolled = [np.roll(grid, by, axis).ravel() for by in (-1, 0, 1) for axis in range(grid.ndim)]
    draws = []
    for i in range(20):
        near = np.arange(20) if topology == "star" else np.array(rolled)[:, i]
        gap = personal_bests(before)[near[before["scores"][near].argmin()]] - positions(before)[i]
        draws.extend(after["steps"][i][gap != 0] / gap[gap != 0])
    assert 0 <= min(draws) <= max(draws) <= 1.0001
    assert stats.kstest(draws, "uniform").pvalue > 0.001


@pytest.mark.parametrize(("name", "settings", "restarted"), [
    ("rpso", {"ratio": 0.2}, 6), ("rapso", {}, 30), ("cpso", {"charge": 0}, 0),
    ("qpso", {"share": 0}, 0),
])  # fmt: skip
def test_a_change_restarts_its_share_and_refreshes_memory(name, settings, restarted):
    objective, changed = half_plane(), half_plane(flipped=True)
    training = start(name, objective, **STILL, **settings)
    before = advance(training, objective)
    training.notify()
    after = advance(training, changed)
    assert (positions(before) != positions(after)).any(axis=1).sum() == restarted
    np.testing.assert_allclose(after["scores"], changed(personal_bests(after)), rtol=1e-6)


def test_reinitialised_particles_are_chosen_at_random():
    objective = half_plane()
    training = start(ReinitialisingPSO(particles=10, ratio=0.3, **STILL), objective)
    before, counts = advance(training, objective), 0
    for _ in range(300):
        training.notify()
        after = advance(training, objective)
        counts += (positions(before) != positions(after)).any(axis=1)
        before = after
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(
    ("sentries", "threshold", "found"), [(0, 1e-4, 0), (2, 1e-4, 1), (2, 2, 0)]
)
def test_sentries_find_a_change_nobody_announced(sentries, threshold, found):
    objective, changed = half_plane(), half_plane(flipped=True)
    training = start("qpso", objective, sentries=sentries, sentry_threshold=threshold)
    training.run(objective, 30)
    state = advance(training, changed)
    assert np.allclose(state["scores"], changed(personal_bests(state)), rtol=1e-5) == found


def test_sentries_raise_no_false_alarm():
    objective = half_plane(500)
    training = start("rapso", objective, sentries=3, sentry_threshold=1e-6)
    best = [advance(training, objective)["best_value"] for _ in range(100)]
    assert best == sorted(best, reverse=True)


def test_charged_particles_repel_by_the_inverse_square_law(isa):
    objective = half_plane()
    trainer = ChargedPSO(charge=0.2, core_radius=1.3, perception_radius=1.7, **STILL)
    training = start(trainer, objective)
    before, after = advance(training, objective), advance(training, objective)
    apart = positions(before)[1::2, None] - positions(before)[1::2]
    r = np.linalg.norm(apart, axis=2) + 1e3 * np.eye(15)
    assert all(zone.any() for zone in (r < 1.3, (r > 1.3) & (r < 1.7), (r > 1.7) & (r < 9)))
    strength = np.select([r < 1.3, r <= 1.7], [0.04 / (1.3**2 * r), 0.04 / r**3])
    expected = (strength[..., None] * apart).sum(axis=1)
    np.testing.assert_allclose(after["steps"][1::2], expected, atol=1e-6)
    assert not after["steps"][::2].any()


@pytest.mark.parametrize("inputs", [1, 4])
def test_the_quantum_cloud_is_uniform_in_its_ball(isa, inputs):
    objective = half_plane(8, inputs=inputs, hidden=inputs)
    training = start(QuantumPSO(particles=6000, radius=2, **STILL), objective)
    before, after = advance(training, objective), advance(training, objective)
    assert (positions(before) == positions(after))[::2].all()
    cloud, n = (positions(after)[1::2] - before["best"]) / 2, objective.dimensions
    assert stats.kstest(np.linalg.norm(cloud, axis=1) ** n, "uniform").pvalue > 0.001
    marginal = stats.beta((n + 1) / 2, (n + 1) / 2, loc=-1, scale=2)
    for direction in (np.eye(n)[0], np.eye(n)[-1], np.ones(n) / np.sqrt(n)):
        assert stats.kstest(cloud @ direction, marginal.cdf).pvalue > 0.001


@pytest.mark.parametrize("name", ["bp", "qpso"])
def test_the_penalty_keeps_weights_small(name):
    def largest(penalty):
        objective = half_plane(penalty=penalty)
        return np.abs(advance(start(name, objective), objective, 500)["best"]).max()

    assert largest(1e-3) < largest(0) / 2


@pytest.mark.parametrize("name", NAMES)
def test_settings_survive_json_and_pickle(name):
    trainer = Trainer.of({"name": name, "initial_range": np.float32(3)})
    assert trainer.name == name
    assert Trainer.of(json.loads(json.dumps(trainer.to_dict()))) == trainer
    assert pickle.loads(pickle.dumps(trainer)) == trainer != Trainer.of(name)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"name": "adam"}, ValueError, "one of bp, sbp"),
        ({"name": "qpso", "particles": 0}, ValueError, "particles"),
        ({"name": "qpso", "particles": 2.5}, TypeError, "particles"),
        ({"name": "qpso", "radius": float("nan")}, ValueError, "radius"),
        ({"name": "qpso", "topology": "mesh"}, ValueError, "topology"),
        ({"name": "qpso", "sentries": 31}, ValueError, "sentries"),
        ({"name": "cpso", "core_radius": 99}, ValueError, "perception_radius"),
        ({"name": "bp", "momentum": 1}, ValueError, "momentum"),
        ({"name": "bp", "particles": 3}, TypeError, "particles"),
    ],
)
def test_bad_settings_are_refused(settings, error, message):
    with pytest.raises(error, match=message):
        Trainer.of(settings)
