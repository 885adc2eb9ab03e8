"""The boosted trees: their steps against NumPy, and what they learn against scikit-learn."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, log_loss

import pydynnn as dn
from tests.pool.state import Reader, without
from tools.benchmarks.common import ablated

DEPTH, TREES, BINS, RIDGE, LEARNING_RATE = 5, 128, 64, 5, 0.2


def saved_by(model):
    return Reader(model._snapshot()[2]) / "learner/boosting"


def forest_of(model):
    saved = saved_by(model)
    forest = SimpleNamespace(
        **{name: saved.one(name) for name in ("tree", "step", "count", "intercept", "slope")},
        **{name: saved[name] for name in ("targets", "weights", "starts", "sums")},
        **{name: saved[name].reshape(DEPTH, TREES) for name in ("inputs", "thresholds")},
        shrinkage=saved.one("shrinkage"),
        classifies=isinstance(model, dn.StreamClassifier),
    )
    forest.codes = saved["codes"].reshape(saved.one("input_count"), forest.count)
    forest.leaves = saved["leaves"].reshape(TREES, -1, 2)[:, :, 0]
    return forest


def nodes(forest, tree, levels=DEPTH):
    right = forest.codes[forest.inputs[:levels, tree]] > forest.thresholds[:levels, tree, None]
    return (1 << np.arange(levels)) @ right


def derivatives(forest, sums):
    score = forest.intercept + forest.slope * forest.starts + sums
    mean = expit(score) if forest.classifies else score
    curvature = mean * (1 - mean) if forest.classifies else 1
    return forest.weights * (forest.targets - mean), forest.weights * curvature


def boxes(rows, share, seed=0, columns=5):
    """The second class is likely in two boxes, which together hold about `share` of the rows."""
    rng = np.random.default_rng(seed)
    X, side = rng.random((rows, columns)), (share / 2) ** 0.5
    inside = (abs(X[:, :2] - 0.4) < side / 2).all(axis=1) | (X[:, 2:4] > 1 - side).all(axis=1)
    y = (rng.random(rows) < np.where(inside, 0.85, share / 20)).astype(int)
    y[:2] = 0, 1
    return X, y


def with_category(X):
    return pd.DataFrame(X).add_prefix("x").assign(kind="same")


@pytest.fixture(params=["classes", "numbers"])
def trained(request, isa):
    """A model whose window is one sample, and whose inputs are all tried for each split."""
    X, y = boxes(3000, 0.08, columns=4)
    X[::7, 1] = np.nan
    if request.param == "classes":
        model = dn.StreamClassifier()
    else:
        model, y = ablated(dn.StreamRegressor, "latest_targets")(), y + X[:, 0]
    weights = np.random.default_rng(1).choice([0.5, 3.0], len(y))
    model.partial_fit(X[:2500], y[:2500], sample_weight=weights[:2500])
    return model, zip(X[2500:], y[2500:].tolist(), strict=True)


def steps(model, rows):
    """The forest after each of the steps that replace one tree, by the step's number."""
    found, step = {}, forest_of(model).step
    for x, y in rows:
        model.learn_one(x, y)
        forest = forest_of(model)
        if forest.step != step:
            found[step], step = forest, forest.step
        if len(found) == DEPTH + 2:
            return found
    raise AssertionError("no tree was finished")


def test_the_windows_sums_are_those_of_the_trees(trained):
    forest = forest_of(trained[0])
    expected = sum(forest.leaves[tree, nodes(forest, tree)] for tree in range(TREES))
    assert expected.std() > 0.05
    # Merging two bins moves the few rows between them to the other side of a split.
    assert np.median(abs(forest.sums - expected)) < 0.02 * expected.std()


def test_splits_have_the_best_gain_and_leaves_take_a_newton_step(trained):
    found = steps(*trained)
    for level in range(DEPTH):
        forest = found[level + 1]
        parents, gains = nodes(forest, forest.tree, level), []
        for codes in forest.codes:
            left = [
                np.bincount(parents * BINS + codes, values, BINS << level)
                .reshape(-1, BINS)
                .cumsum(axis=1)
                for values in derivatives(forest, forest.sums)
            ]
            sides = left, [sums[:, -1:] - sums for sums in left]
            gains.append(sum(g**2 / (h + RIDGE) for g, h in sides).sum(axis=0))
        threshold = min(forest.thresholds[level, forest.tree], BINS - 1)
        chosen = gains[forest.inputs[level, forest.tree]][threshold]
        assert chosen == pytest.approx(np.max(gains), rel=1e-3)

    forest = found[DEPTH + 1]
    leaves, values = nodes(forest, forest.tree), forest.leaves[forest.tree]
    before = (forest.sums - values[leaves]) / (1 - forest.shrinkage)
    g, h = (np.bincount(leaves, each, 1 << DEPTH) for each in derivatives(forest, before))
    assert_allclose(values, LEARNING_RATE * np.clip(g / (h + RIDGE), -2, 2), atol=2e-4)


def test_a_rare_class_is_ranked_as_by_batch_boosting_with_true_probabilities():
    X, y = boxes(70_000, 0.01, columns=12)
    X[:, 0] = np.exp(12 * X[:, 0])
    train, test = slice(50_000), slice(50_000, None)
    batch = HistGradientBoostingClassifier(
        max_iter=60, max_bins=63, l2_regularization=5, random_state=0
    )
    best = average_precision_score(
        y[test], batch.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
    )
    scores = []
    for seed in range(3):
        model = dn.StreamClassifier(seed=seed).partial_fit(X[train], y[train])
        said = model.predict_proba(X[test])[:, 1]
        scores.append(average_precision_score(y[test], said))
    plain = without("boosting").partial_fit(X[train], y[train]).predict_proba(X[test])[:, 1]
    assert np.mean(scores) > 0.93 * best
    assert average_precision_score(y[test], plain) < 0.8 * best
    assert said.mean() == pytest.approx(y[test].mean(), rel=0.2)

    forest = forest_of(model)  # it has kept few rows, but most rare ones, and weighs for them all
    assert forest.count < 12_000
    assert forest.targets.sum() > 0.95 * y[train].sum()
    assert forest.weights.sum() == pytest.approx(50_000, rel=0.1)


def test_sample_weights_and_missing_values_set_the_probability():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 3))
    X[rng.random(len(X)) < 0.3, 0] = np.nan
    special = np.isnan(X[:, 0]) & (np.floor(X[:, 1] * 8) % 2 == 1)
    y = (rng.random(len(X)) < np.where(special, 0.5, 0.05)).astype(int)
    y[:2] = 0, 1
    model = dn.StreamClassifier().partial_fit(with_category(X), y, sample_weight=1 + 3 * y)
    said = model.predict_proba(with_category(X[:3000]))[:, 1]
    assert said[special[:3000]].mean() == pytest.approx(4 / 5, abs=0.07)
    assert said[~special[:3000]].mean() == pytest.approx(0.2 / 1.15, abs=0.04)


def test_one_forest_serves_several_classes():
    rng = np.random.default_rng(0)
    X = rng.random((18_000, 20))
    y = (X[:, 0] > 0.7) * (1 + (X[:, 1] > 0.2) * (1 + (X[:, 2] > 0.6)))
    y = np.where(rng.random(len(y)) < 0.05, rng.integers(4, size=len(y)), y)
    y[:4] = range(4)

    def loss(model):
        model.partial_fit(with_category(X[:15_000]), y[:15_000])
        return log_loss(y[15_000:], model.predict_proba(with_category(X[15_000:])))

    assert loss(without()) < 0.95 * loss(without("boosting"))


def test_trees_that_earn_nothing_pause_and_are_tried_again():
    rng = np.random.default_rng(0)
    X, y = rng.random((12_000, 5)), np.r_[0, 1, rng.integers(2, size=11_998)]
    model = dn.StreamClassifier().partial_fit(with_category(X), y)
    plain = without("boosting").partial_fit(with_category(X), y)
    assert saved_by(model).one("count") == 0
    rows = with_category(X[:50])
    assert_array_equal(model.predict_proba(rows), plain.predict_proba(rows))
    X, y = boxes(72_000, 0.3)
    assert saved_by(model.partial_fit(with_category(X), y)).one("credit") > 10


def test_plain_numbers_with_no_rare_class_start_without_trees():
    assert saved_by(dn.StreamClassifier().partial_fit(*boxes(3000, 0.5))).one("count") == 0


def test_a_restart_in_the_middle_of_a_tree_changes_nothing():
    X, y = boxes(4000, 0.05)
    model = dn.StreamClassifier().partial_fit(X[:3000], y[:3000])

    def serve(model, rows):
        for row in rows:
            yield model.observe_proba(X[row], row)[1]
            if row >= 3050:
                model.reveal(row - 50, int(y[row - 50]))

    list(serve(model, range(3000, 3500)))
    assert saved_by(model).one("warmed") == 2000
    copy = pickle.loads(pickle.dumps(model))
    assert list(serve(copy, range(3500, 4000))) == list(serve(model, range(3500, 4000)))
