import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog

from pydynnn.streams import SEA, Friedman, Hyperplane, Sphere, Thresholds

GENERATORS = [
    SEA,
    SEA.recurring,
    Hyperplane,
    partial(Hyperplane, balanced=True),
    Sphere,
    Thresholds,
    Friedman,
    partial(Friedman, drift="gradual"),
]
every_generator = pytest.mark.parametrize("make", GENERATORS)


def blocks(stream):
    return list(stream.chunks(stream.block))


def separable(X, y):
    """Whether some hyperplane has the classes on opposite sides."""
    signed = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    costs = np.zeros(signed.shape[1])
    return linprog(costs, -signed, -np.ones(len(X)), bounds=(None, None)).success


@every_generator
@pytest.mark.parametrize("size", [1, 7, 50, 1000])
def test_chunk_size_does_not_change_the_rows(make, size):
    stream = make(block=50, rows=333, seed=3)
    X, y = stream.arrays()
    parts = list(stream.chunks(size))
    assert max(len(labels) for _, labels in parts) == min(size, 333)
    assert np.array_equal(np.concatenate([part[0] for part in parts]), X)
    assert np.array_equal(np.concatenate([part[1] for part in parts]), y)


@every_generator
def test_a_stream_replays_and_only_its_seed_changes_it(make):
    stream = make(rows=100, seed=None)
    X, y = stream.arrays()
    assert [(list(x), label) for x, label in stream] == list(zip(X.tolist(), y, strict=True))
    assert np.array_equal(pickle.loads(pickle.dumps(stream)).arrays()[0], X)
    assert np.array_equal(make(rows=200, seed=stream.seed).arrays()[0][:100], X)
    assert not np.array_equal(make(rows=100, seed=1).arrays()[0], X)


@pytest.mark.parametrize(
    ("stream", "thresholds", "noise"),
    [(SEA(), (8, 9, 7, 9.5), 0.1), (SEA.recurring(), (4, 7, 4, 7), 0.05)],
)
def test_sea_follows_its_thresholds_but_for_the_noise(stream, thresholds, noise):
    for (X, y), threshold in zip(blocks(stream), thresholds, strict=True):
        assert 0 <= X.min() < 0.1
        assert 9.9 < X.max() < 10
        assert np.mean(y != (X[:, 0] + X[:, 1] <= threshold)) == pytest.approx(noise, rel=0.2)


def test_drifts_are_where_the_concept_changes():
    assert SEA().drifts == (2500, 5000, 7500)
    assert SEA(thresholds=(8, 8, 9), block=10, rows=41).drifts == (20, 30)
    assert Sphere().drifts == tuple(range(1000, 11_000, 1000))


@pytest.mark.parametrize(("make", "width"), [(Hyperplane, 10), (Sphere, 3), (Thresholds, 2)])
def test_blocks_relabel_the_same_points_unless_asked(make, width):
    parts = blocks(make())
    assert len(parts) == 11
    assert parts[0][0].shape == (1000, width)
    assert all(np.array_equal(X, parts[0][0]) for X, _ in parts)
    assert len(np.unique(make(fresh_points=True).arrays()[0], axis=0)) == 11_000


def test_the_hyperplane_is_lopsided_as_written_and_even_when_balanced():
    assert Hyperplane(rows=50_000).arrays()[1].mean() > 0.99
    for _, y in blocks(Hyperplane(balanced=True)):
        assert y.mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("make", "lift"),
    [
        (partial(Hyperplane, balanced=True), lambda X: X),
        (Sphere, lambda X: np.column_stack([X, (X**2).sum(axis=1)])),  # a sphere becomes a plane
    ],
)
def test_samples_share_one_boundary_per_block(make, lift):
    first, second = (blocks(make(block=300, rows=900, sample=sample)) for sample in (0, 1))
    for (X, y), (other_X, other_y) in zip(first, second, strict=True):
        assert not np.isin(X, other_X).any()
        assert separable(lift(np.vstack([X, other_X])), np.append(y, other_y))
    assert not separable(
        lift(np.vstack([first[0][0], second[1][0]])), np.append(first[0][1], second[1][1])
    )


def test_thresholds_cut_the_first_feature_into_three_ordered_bands():
    parts = blocks(Thresholds())
    for X, y in parts:
        assert np.all(np.diff(y[np.argsort(X[:, 0])]) >= 0)
    assert set(np.concatenate([y for _, y in parts])) == {0, 1, 2}
    assert len({y.sum() for _, y in parts}) > 5


def test_an_endless_stream_takes_no_memory():
    tracemalloc.start()
    chunks = Sphere(rows=10**15, block=10**12).chunks(1000)
    for _ in range(200):
        next(chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


@pytest.mark.parametrize(
    "options",
    [
        {"block": 0},
        {"rows": -1},
        {"noise": np.nan},
        {"thresholds": ()},
        {"seed": 1.5},
        {"sample": -1},
    ],
)
def test_bad_parameters_are_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        SEA(**options)


def test_friedman_starts_with_the_published_function_and_unit_noise():
    X, y = Friedman(rows=1000).arrays()
    a, b, c, d, e = X.T[:5]
    noise = y - (10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.1)


def test_friedman_jumps_moves_or_returns():
    abrupt, gradual, recurring, still = (
        Friedman(drift=drift, noise=0, block=block, rows=400).arrays()[1].reshape(4, 100)
        for drift, block in [("abrupt", 100), ("gradual", 100), ("recurring", 100), ("abrupt", 400)]
    )
    assert (abrupt == still).all(axis=1).tolist() == [True, False, False, False]
    assert (recurring == still).all(axis=1).tolist() == [True, False, True, False]
    share = np.arange(1, 101) / 100
    np.testing.assert_allclose(gradual[1], (1 - share) * still[1] + share * abrupt[1])
