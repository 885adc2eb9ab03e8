import _thread
import threading

import numpy as np
import pytest
from scipy import stats

from pydynnn import _core
from pydynnn.trainers import NAMES, Backprop, Trainer

from .reference import finite_differences, mse, random_rows

X = random_rows(530, 3, 2)[0]
DRIFTING = X[:, 0] + np.linspace(-1, 1, len(X)) * X[:, 1]
LABELS = {2: (DRIFTING > 0).astype(int), 3: np.digitize(DRIFTING, [-0.5, 0.5])}


def run(trainer, seeds, classes=2, **options):
    options = {"window": 200, "step": 100, "frequency": 6, "hidden": 4, **options}
    return _core.run_scenario(
        X, LABELS[classes], classes=classes, trainer=Trainer.of(trainer), seeds=seeds, **options
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("classes", "penalty"), [(2, 0.0), (3, 1e-3)])
def test_errors_are_those_of_the_best_weights_on_each_split(isa, name, classes, penalty):
    result = run(name, [7, 8], classes, penalty=penalty, snapshots=True)
    assert result["train"].shape == (2, 6 * (330 // 100 + 1))  # equation 4, rounded down
    for kind, part in [("train", 0), ("generalisation", 1)]:
        profile = result[kind]
        for window, weights in enumerate(result["weights"][1]):
            rows = 100 * window + _core.split_window(8, 200, window)[part]
            expected = mse(weights, X[rows], LABELS[classes][rows], 4)
            assert profile[1, 6 * window + 5] == pytest.approx(expected, abs=6e-5)


def test_each_window_is_split_afresh_80_to_20():
    held_out = []
    for index in range(500):
        training, generalisation = _core.split_window(3, 50, index)
        assert len(training) == 40
        assert sorted([*training, *generalisation]) == list(range(50))
        held_out.extend(generalisation)
    assert stats.chisquare(np.bincount(held_out)).pvalue > 0.001


@pytest.mark.parametrize("name", ["bp", "srbp", "cpso"])
def test_a_run_depends_on_its_own_seed_alone(isa, name):
    together = run(name, range(19))["generalisation"]
    assert len(np.unique(together, axis=0)) == 19
    for seeds in ([18], [9, 3, 100]):
        apart = run(name, seeds)["generalisation"]
        np.testing.assert_array_equal(apart[0], together[seeds[0]])


def test_a_laned_epoch_takes_each_training_row_once(isa):
    trainer = Backprop(learning_rate=1e-4, momentum=0, initial_range=0.1)
    ends = run(trainer, range(16), frequency=1, snapshots=True)["weights"][11]
    rows = 100 + _core.split_window(11, 200, 1)[0]
    gradient = finite_differences(lambda w: mse(w, X[rows], LABELS[2][rows], 4), ends[0])
    np.testing.assert_allclose((ends[0] - ends[1]) / (1e-4 * 160 / 2), gradient, atol=1e-4)


@pytest.mark.parametrize("name", ["bp", "sbp", "rbp", "srbp"])
def test_laned_runs_are_distributed_like_lone_ones(name):
    trainer = {"name": name, "learning_rate": 1.0}
    laned, alone = (run(trainer, range(64), frequency=20, laned=flag) for flag in (True, False))
    for kind in ("train", "generalisation"):
        assert stats.mannwhitneyu(laned[kind].mean(1), alone[kind].mean(1)).pvalue > 0.01


@pytest.mark.parametrize("name", ["bp", "qpso"])
def test_another_thread_runs_and_can_interrupt(name):
    timer = threading.Timer(0.05, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        run(name, [0], frequency=10**7)
    timer.join()


@pytest.mark.parametrize(
    "options", [{"window": 4}, {"window": 531}, {"step": 0}, {"frequency": 0}, {"penalty": np.nan}]
)
def test_bad_scenarios_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        run("bp", [0], **options)
