"""What each part of the default classifier is for. Most tests compare with the model without it."""

import copy
import functools
import pickle

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _core
from tests.pool.state import read, without
from tools.benchmarks.common import ablated, real_stream


def hits(model, X, y):
    return dn.evaluate(model, (X, y), window=1).curve


def concepts(order, rows, features=10, classes=4):
    """Each concept is a random linear rule."""
    rng = np.random.default_rng(0)
    rules = rng.normal(size=(max(order) + 1, features, classes))
    X = rng.normal(size=(len(order), rows, features))
    return X.reshape(-1, features), (X @ rules[order]).argmax(axis=2).ravel()


def test_a_concept_that_comes_back_is_recalled():
    X, y = concepts([0, 1, 2, 0, 1, 2], 1500)
    soon_after_returns = np.add.outer([4500, 6000, 7500], np.arange(50, 250))
    recalling, relearning = (
        hits(model, X, y)[soon_after_returns].mean() for model in (without(), without("archive"))
    )
    assert recalling > relearning + 0.05


def test_the_archive_keeps_one_member_per_concept_and_is_bounded():
    def archived(order, seed=0):
        return read(without(seed=seed).partial_fit(*concepts(order, 1200))).archived

    assert archived([0] * 8) == 0
    # A false alarm can add a second network for one concept, so any one seed may have more.
    assert 2 <= np.median([archived([0, 1] * 6, seed) for seed in range(5)]) <= 5
    assert archived(list(range(14))) == 8


def test_an_alarm_soon_ends_replay_of_older_rows():
    X, y = concepts([0, 1], 3000)
    model = without().partial_fit(X[:3000], y[:3000])
    assert read(model).concept_rows > 300
    assert read(model.partial_fit(X[3000:3100], y[3000:3100])).concept_rows <= 100


def test_distances_learn_to_ignore_noise():
    X = np.random.default_rng(0).uniform(-1, 1, (4000, 12))
    y = X[:, 0] * X[:, 1] > 0
    learned = without("networks")
    assert hits(learned, X, y)[-1000:].mean() > 0.9
    assert set(read(learned).long.relevance.argsort()[-2:]) == {0, 1}


def test_a_rare_class_outlasts_the_long_ring():
    X, y = np.random.default_rng(0).normal(size=(5000, 3)), np.zeros(5000, int)
    X[100:110] += 4
    y[100:110] = 1
    assert read(without().partial_fit(X, y)).long.labels.sum() == 10


def test_deviations_find_a_rule_about_the_recent_mean():
    walk = np.random.default_rng(0).normal(size=4000).cumsum()
    y = walk > np.convolve(walk, np.ones(40) / 40)[:4000]
    # The level alone says next to nothing, and repeating the last label scores less.
    assert hits(without(), walk[:, None], y).mean() > np.mean(y[1:] == y[:-1]) + 0.02


def test_presence_alone_is_learned():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    rows = [dict.fromkeys((rng.integers(30, size=5) + 20 * label).tolist(), 1) for label in y]
    assert dn.evaluate(without(), zip(rows, y.tolist(), strict=True)).accuracy > 0.9


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 3))
    truth = 1 / (1 + np.exp(-X @ [2, -1, 0]))
    model = without().partial_fit(X[:8000], rng.random(8000) < truth[:8000])
    assert abs(model.predict_proba(X[8000:])[:, 1] - truth[8000:]).mean() < 0.05


def test_a_class_of_one_in_a_thousand_is_calibrated():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120_000, 4))
    truth = 1 / (1 + np.exp(7.6 - 1.2 * X[:, 0]))
    model = without().partial_fit(X[:-9000], (rng.random(len(X)) < truth)[:-9000])
    said, truth = model.predict_proba(X[-9000:])[:, 1], truth[-9000:]
    assert 0.7 < said.mean() / truth.mean() < 1.4
    assert -(truth * np.log(said)).mean() + said.mean() < truth.mean() * (1 - np.log(truth.mean()))


def test_a_rare_class_that_no_input_explains_keeps_a_steady_rate():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(60_000, 3)), rng.random(60_000) < 0.004
    model, rates = without().partial_fit(X[:20_000], y[:20_000]), []
    for rows in np.split(np.arange(20_000, 60_000), 20):
        rates.append(model.predict_proba(X[rows[:200]])[:, 1].mean())
        model.partial_fit(X[rows], y[rows])
    assert 0.6 * 0.004 < min(rates) < max(rates) < 1.6 * 0.004


def test_weights_set_the_odds_and_their_unit_does_not_matter():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 2)), rng.integers(2, size=5000)
    said = [
        without().partial_fit(X, y, sample_weight=unit * (1 + 3 * y)).predict_proba(X[:500])[:, 1]
        for unit in (1, 1024)
    ]
    assert said[0].mean() == pytest.approx(0.8, abs=0.05)
    np.testing.assert_array_equal(*said)


def test_one_very_heavy_row_does_no_lasting_harm():
    X, y = concepts([0], 4000)
    weights = np.where(np.arange(4000) == 1000, 1e6, 1)
    y[1000] = (y[1000] + 1) % 4
    hit, spared = (
        hits(without().partial_fit(X[:3000], y[:3000], sample_weight=w), X[3000:], y[3000:]).mean()
        for w in (weights[:3000], None)
    )
    assert hit > spared - 0.04


def test_balancing_finds_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(15_000) < 0.01
    X = rng.normal(size=(len(y), 4)) + y[:, None]
    plain, balanced = (dn.evaluate(without(balanced=b), (X, y)) for b in (False, True))
    assert plain.auc > 0.8
    assert balanced.balanced_accuracy > max(0.72, plain.balanced_accuracy + 0.1)


def test_balancing_does_not_favour_a_stray_label():
    X, y = concepts([0], 6000, classes=2)
    y[10] = 2
    assert hits(without(balanced=True), X, y)[-2000:].mean() > 0.93


def test_only_latest_labels_exploits_the_order_of_labels():
    X, turns = np.random.default_rng(0).normal(size=(4000, 3)), np.arange(4000) % 4
    assert hits(without(), X, turns).mean() < 0.27
    assert hits(without(latest_labels=True), X, turns).mean() > 0.95


def test_latest_labels_follows_streaks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 3)), rng.integers(20, size=500).repeat(10)
    result = dn.evaluate(without(latest_labels=True), (X, y))
    assert result.accuracy > result.baselines["last_label"].accuracy - 0.02


@pytest.mark.parametrize("features", [9, 70, 300])
def test_growth_keeps_what_was_learned_and_resumes_exactly(isa, features):
    """Past 64 and 128 features, the long ring and the replay keep fewer rows."""
    X, y = concepts([0], 9000 if features == 300 else 2600, features=4)
    rows = [dict(enumerate(x)) for x in X[-300:].tolist()]
    model = without().partial_fit([dict(enumerate(x)) for x in X[:-300].tolist()], y[:-300])
    model.learn_one(dict.fromkeys(range(features), 0.0), 0)
    twin = copy.deepcopy(model)
    assert np.mean(model.predict(rows) == y[-300:]) > 0.88
    for each in (model, twin):
        each.partial_fit(rows, np.arange(300) % 20)
    assert model.to_bytes() == twin.to_bytes()


def test_a_wide_model_learns_and_resumes_exactly():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=400)
    X = rng.normal(size=(400, 1100)) + 0.2 * rng.normal(size=(3, 1100))[y]
    model = without().partial_fit(X[:300], y[:300])
    twin = copy.deepcopy(model)
    assert min(hits(each, X[300:], y[300:]).mean() for each in (model, twin)) > 0.9
    assert model.to_bytes() == twin.to_bytes()
    assert len(read(model).short.labels) == 0


def test_a_model_resumes_exactly_in_the_middle_of_trials():
    X, y = concepts([0, 1, 2, 3, 4, 5, 6, 7, 0, 7], 700)
    straight, resumed = without().partial_fit(X, y), without()
    for first in range(0, len(y), 70):
        resumed = copy.deepcopy(resumed).partial_fit(X[first : first + 70], y[first : first + 70])
    assert read(straight).archived > 4
    assert resumed.to_bytes() == straight.to_bytes()


@functools.cache
def answers_without(*parts):
    """Both models' answers after concepts that return, in rows of numbers and then of ids."""
    X, y = concepts([0, 1, 0], 900, features=4)
    ids = np.random.default_rng(0).integers(8, size=(4000, 2))
    events = [{"a": f"a{a}", "b": f"b{b}", "size": (a * b) % 5 + 0.5} for a, b in ids.tolist()]
    found = []
    for kind, rows, targets, delay in (
        (dn.StreamClassifier, X + 9, y, 20),
        (dn.StreamClassifier, events, ids.sum(axis=1) % 3 == 0, 0),
        (dn.StreamRegressor, events[:300], ids[:300].sum(axis=1) + 0.5, 0),
    ):
        model = ablated(kind, *parts)()
        dn.evaluate(model, (rows, targets), delay=delay)
        found.append(getattr(model, "predict_proba", model.predict)(rows[:9]).ravel())
    return np.concatenate(found)


@pytest.mark.parametrize("part", _core.POOL_PARTS)
def test_every_ablation_changes_something(part):
    assert not np.array_equal(answers_without(), answers_without(part))


@pytest.mark.parametrize("option", ["balanced", "latest_labels"])
def test_options_are_true_or_false(option):
    with pytest.raises(TypeError, match=option):
        dn.StreamClassifier(**{option: "yes"})


@pytest.mark.parametrize(
    ("name", "least"),
    [("elec2", 0.962), ("weather", 0.803), ("keystroke", 0.95), ("outdoor", 0.935)],
)
@pytest.mark.usefixtures("data_dir")
def test_it_keeps_its_accuracy_on_real_streams_in_little_memory(name, least):
    model = dn.StreamClassifier()
    assert dn.evaluate(model, real_stream(name)).accuracy > least
    assert len(pickle.dumps(model)) < 4e6
