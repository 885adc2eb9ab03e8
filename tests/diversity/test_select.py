from itertools import combinations

import numpy as np
import pytest

from pydynnn.diversity import select, yule_q

FIVE_OF_TWENTY = np.array(list(combinations(range(20), 5)))


def pool(seed, models):
    """Models that find the same rows hard, each to its own degree."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(models, 3)) @ rng.normal(size=(3, 250))
    correct = shared + rng.normal(size=(models, 250)) < rng.uniform(0.5, 2.5, (models, 1))
    return yule_q(correct), correct.mean(1)


def mean_q(q, ensembles):
    first, second = np.triu_indices(ensembles.shape[-1], 1)
    return q[ensembles[..., first], ensembles[..., second]].mean(-1, dtype=np.float64)


@pytest.mark.parametrize(("maximise", "weight"), [(False, 0), (True, 0), (False, 2)])
def test_it_finds_the_brute_force_optimum(maximise, weight):
    found = 0
    for seed in range(60):
        q, accuracy = pool(seed, 20)
        chosen = select(
            q, 5, maximise=maximise, accuracy=accuracy, accuracy_weight=weight, seed=seed
        )
        ensembles = np.vstack([chosen, FIVE_OF_TWENTY])
        cost = mean_q(q, ensembles) * (-1 if maximise else 1) - weight * accuracy[ensembles].mean(1)
        found += cost[0] < cost.min() + 1e-6
    assert found >= 57


@pytest.mark.parametrize("models", [11, 63, 64, 65, 199])
def test_no_single_swap_improves_the_result(isa, models):
    q, _ = pool(models, models)
    chosen = select(q, memory=1, improvisations=0, seed=0)
    outsiders = np.setdiff1d(np.arange(models), chosen)
    swapped = [[*np.delete(chosen, place), other] for place in range(10) for other in outsiders]
    assert mean_q(q, np.array(swapped)).min() > mean_q(q, chosen) - 1e-6


def test_memory_beats_random_search():
    q, _ = pool(0, 199)

    def reached(hmcr):
        options = {"hmcr": hmcr, "memory": 10, "improvisations": 2000, "descents": 0}
        return np.mean([mean_q(q, select(q, **options, seed=seed)) for seed in range(10)])

    assert reached(0.9) < reached(0) - 0.01


def test_pitch_adjustment_walks_to_neighbours():
    # With every member taken from a memory of one, nothing else can move the ensemble.
    options = {"accuracy": np.linspace(0, 1, 200), "memory": 1, "hmcr": 1, "descents": 0, "seed": 0}
    q = np.zeros((200, 200))
    start = select(q, 1, improvisations=0, **options)
    assert select(q, 1, par=0, **options) == start
    assert start < select(q, 1, par=1, improvisations=10, **options) <= start + 10


@pytest.mark.parametrize("descents", [0, 50])
@pytest.mark.parametrize("models", [0, 1, 10, 11, 100])
def test_members_differ_and_a_small_pool_is_taken_whole(models, descents):
    chosen = select(np.ones((models, models)), hmcr=0.9, par=0.9, descents=descents, seed=0)
    assert chosen.tolist() == sorted(set(chosen) & set(range(models)))
    assert len(chosen) == min(models, 10)


def test_a_seed_repeats():
    q, _ = pool(0, 199)
    first, again, other = (select(q, descents=0, seed=seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"q": np.ones((3, 4))}, "shape"),
        ({"q": np.full((3, 3), np.nan)}, "finite"),
        ({"q": np.full((3, 3), 1e300)}, "finite"),
        ({"q": np.triu(np.ones((30, 30)))}, "symmetric"),
        ({"size": 0}, "size"),
        ({"memory": 0}, "memory"),
        ({"hmcr": np.nan}, "hmcr"),
        ({"accuracy": [0.5]}, "shape"),
        ({"accuracy": [80, 90, 70]}, "from 0 to 1"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        select(**{"q": np.eye(3), "size": 2} | options)
