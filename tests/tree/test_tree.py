import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from pydynnn._core import Tree


def noisy_rows(seed, rows=250, features=4, classes=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)).astype(np.float32).astype(np.float64)
    y = (X @ rng.normal(size=(features, classes)) + rng.normal(size=(rows, classes))).argmax(1)
    return X, y, rng.uniform(0.5, 2, rows).astype(np.float32)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("depth", "leaf_rows"), [(1, 1), (3, 8), (50, 20)])
@pytest.mark.parametrize("sparse", [False, True])
def test_it_is_scikit_learns_tree_where_no_splits_tie(seed, depth, leaf_rows, sparse):
    X, y, weights = noisy_rows(seed)
    if sparse:
        X[np.abs(X) < 1] = 0
        X[:, 0] = np.maximum(X[:, 0], 0)
    ours = Tree(X, y, 3, weights=weights, depth=depth, leaf_rows=leaf_rows)
    share = (leaf_rows - 1e-3) / weights.sum(dtype=float)
    peer = DecisionTreeClassifier(max_depth=depth, min_weight_fraction_leaf=share, random_state=0)
    peer.fit(X, y, sample_weight=weights)
    fresh = noisy_rows(seed + 100, rows=1003)[0]
    assert ours.node_count == peer.tree_.node_count
    np.testing.assert_allclose(ours.predict_proba(fresh), peer.predict_proba(fresh), atol=1e-6)


def test_unpruned_trees_fit_their_rows_and_generalise_as_scikit_learns_do():
    lead, extra_nodes = [], []
    for seed in range(30):
        X, y, _ = noisy_rows(seed, rows=1250)
        ours = Tree(X[:250], y[:250], 3, seed=seed)
        peer = DecisionTreeClassifier(random_state=seed).fit(X[:250], y[:250])
        right = ours.predict_proba(X).argmax(1) == y
        assert right[:250].all()
        lead.append(right[250:].mean() - peer.score(X[250:], y[250:]))
        extra_nodes.append(ours.node_count - peer.tree_.node_count)
    assert abs(np.mean(lead)) < 0.005
    assert abs(np.mean(extra_nodes)) < 1


def test_a_weight_equals_repeated_rows():
    X, y, _ = noisy_rows(0)
    repeats = np.random.default_rng(0).integers(1, 4, len(y))
    weighted = Tree(X, y, 3, weights=repeats, depth=4)
    repeated = Tree(X.repeat(repeats, 0), y.repeat(repeats), 3, depth=4)
    np.testing.assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


def test_being_missing_can_decide_the_class():
    tree = Tree([[np.nan], [np.nan], [-1e37], [5]], [1, 1, 0, 0], 2)
    rows = np.array([[np.nan], [-1e37], [0]] * 4)
    assert tree.predict_proba(rows).argmax(1).tolist() == [1, 0, 0] * 4


@pytest.mark.parametrize(("labels", "expected"), [([0, 1, 1, 1], 1), ([0, 0, 0, 1], 0)])
def test_an_unforeseen_gap_follows_the_heavier_side(labels, expected):
    tree = Tree([[1], [2], [3], [4]], labels, 2)
    assert (tree.predict_proba(np.full((9, 1), np.nan)).argmax(1) == expected).all()


@pytest.mark.parametrize("X", [np.zeros((4, 0)), np.ones((4, 2)), [[0.0], [-0.0], [0.0], [-0.0]]])
def test_rows_that_cannot_be_told_apart_make_one_leaf(X):
    tree = Tree(X, [0, 1, 0, 2], 3)
    assert tree.node_count == 1
    assert tree.predict_proba(np.repeat(X, 3, 0)).tolist() == [[0.5, 0.25, 0.25]] * 12


@pytest.mark.parametrize("start", [1.0, 1 + 2**-52, 1.7e9, -1e30])
def test_neighbouring_numbers_are_told_apart(start):
    X = np.array([[start], [np.nextafter(start, np.inf)]])
    assert Tree(X, [0, 1], 2).predict_proba(X).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("missing", [0.2, 0.9])
def test_a_gap_is_fitted_as_a_value_below_all_others(missing):
    X, y, weights = noisy_rows(0)
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    filled = np.nan_to_num(X, nan=-100)
    with_gaps, without = (Tree(rows, y, 3, weights=weights, leaf_rows=8) for rows in (X, filled))
    np.testing.assert_allclose(with_gaps.predict_proba(X), without.predict_proba(filled))


def test_weights_below_one_count_only_against_each_other():
    X, y, _ = noisy_rows(0)
    light = Tree(X, y, 3, weights=np.full(len(y), 2.0**-20), leaf_rows=5)
    np.testing.assert_array_equal(
        light.predict_proba(X), Tree(X, y, 3, leaf_rows=5).predict_proba(X)
    )


def test_extreme_weights_still_give_probabilities():
    X, y, _ = noisy_rows(0)
    weights = 10 ** np.random.default_rng(0).uniform(-30, 6, len(y))
    probabilities = Tree(X, y, 3, weights=weights).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-6)
