"""The members that take part while labels come late, and the shortcuts for easy rows."""

import copy

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import pydynnn as dn
from pydynnn.models import _saving
from tests.contract.rows import numeric
from tests.pool.state import read, without
from tools.benchmarks.common import real_stream

OTHERS = ("networks", "short_neighbours", "long_neighbours")


def is_late(model):
    return bool(model._snapshot()[2]["learner/late"].item())


def circling(rows=4000):
    """Two tight classes chase each other round a circle, a quarter turn in 100 rows."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    angle = np.arange(rows) * np.pi / 200 + np.pi * y
    return np.c_[np.cos(angle), np.sin(angle)] + 0.05 * rng.normal(size=(rows, 2)), y


def test_the_model_notices_when_labels_turn_late_and_prompt_again():
    model, data = without(), numeric(600)
    for delay, late in (0, False), (5, False), (100, True), (0, False):
        dn.evaluate(model, data, delay=delay)
        assert is_late(model) is late


def test_propagation_follows_classes_through_the_rows_that_wait(isa):
    whole, ablated = (
        dn.evaluate(model, circling(), delay=200, warmup=1000).accuracy
        for model in (without(*OTHERS, "discriminant"), without("late_neighbours"))
    )
    assert whole > 0.95
    assert whole > ablated + 0.1


def test_the_discriminant_agrees_with_scikit_learn(isa):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=2500)
    X = (rng.normal(size=(2500, 6)) + rng.normal(size=(3, 6))[y]) @ rng.normal(size=(6, 6))
    model = without(*OTHERS, "late_neighbours")
    dn.evaluate(model, (X[:2000], y[:2000]), delay=50)
    expected = LinearDiscriminantAnalysis().fit(X[:2000], y[:2000]).predict(X[2000:])
    assert np.mean(model.predict(X[2000:]) == expected) > 0.9


def test_a_model_with_late_labels_resumes_exactly(isa):
    X, y = circling(1500)
    straight, resumed = without(), without()
    for row in range(len(y)):
        resumed = copy.deepcopy(resumed) if row % 97 == 0 else resumed
        for model in straight, resumed:
            model.observe(X[row], row)
            model.reveal(row - 40, int(y[row - 40]))
    assert is_late(straight)
    assert resumed.to_bytes() == straight.to_bytes()


def test_easy_rows_stay_out_of_the_long_ring():
    X, y = numeric(1000)
    X[:, 0] += 20 * y
    with_shortcuts, plain = (read(m.partial_fit(X, y)) for m in (without(), without("easy_rows")))
    assert len(plain.long.labels) == 1000
    assert 520 < len(with_shortcuts.long.labels) < 620


def test_shortcuts_cost_a_rare_class_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    truth = 1 / (1 + np.exp(5 - X[:, 0]))
    data = X, rng.random(len(X)) < truth
    quick, plain = (dn.evaluate(m, data, warmup=5000) for m in (without(), without("easy_rows")))
    assert quick.log_loss < 1.01 * plain.log_loss


@pytest.mark.parametrize(
    ("name", "least"), [("elec2", 0.93), ("outdoor", 0.545), ("rialto", 0.785)]
)
@pytest.mark.usefixtures("data_dir")
def test_it_keeps_its_accuracy_on_real_streams(name, least):
    assert dn.evaluate(without(), real_stream(name), delay=100).accuracy > least


@pytest.mark.parametrize(("share", "fewest", "most"), [(0.3, 1000, 2500), (0.01, 3500, 6000)])
def test_few_rows_are_easy_where_a_class_is_rare(share, fewest, most):
    rng = np.random.default_rng(0)
    y = rng.random(6000) < share
    X = rng.normal(size=(len(y), 4)) + 2 * y[:, None]
    _, arrays = _saving.snapshot(dn.StreamClassifier().partial_fit(X, y))
    assert fewest < arrays["learner/networks/replay/count"].item() < most
