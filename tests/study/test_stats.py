from itertools import combinations, product

import numpy as np
import pytest
import scipy.stats

from pydynnn import stats


def test_transitive_ties_get_mid_ranks():
    base = np.arange(30.0)
    errors = {"best": base - 100, "a": base, "b": base + 0.1, "c": base + 0.2, "worst": base + 100}
    assert stats.mann_whitney_ranks(errors) == {"best": 1, "a": 3, "b": 3, "c": 3, "worst": 5}


def test_ties_that_are_not_transitive():
    base = np.arange(30.0)
    errors = {"a": base, "b": base + 4, "c": base + 8}
    assert scipy.stats.mannwhitneyu(errors["a"], errors["b"]).pvalue > 0.05
    assert scipy.stats.mannwhitneyu(errors["a"], errors["c"]).pvalue < 0.05
    assert stats.mann_whitney_ranks(errors) == {"a": 1.5, "b": 2, "c": 2.5}


def test_the_test_is_two_tailed_and_an_outlier_does_not_turn_it():
    base = np.arange(30.0)
    assert scipy.stats.mannwhitneyu(base, base + 4.5, alternative="less").pvalue < 0.05
    assert stats.mann_whitney_ranks({"a": base, "b": base + 4.5}) == {"a": 1.5, "b": 1.5}
    assert stats.mann_whitney_ranks({"a": [*base, 1e9], "b": base + 30}) == {"a": 1, "b": 2}


def test_friedman_equals_its_formula():
    scores = np.random.default_rng(0).random((4, 12)) + np.arange(4)[:, None] / 5
    result = stats.friedman(dict(zip("abcd", scores, strict=True)))
    ranks = ((-scores).argsort(0).argsort(0) + 1).mean(1)
    statistic = 12 * 12 / (4 * 5) * ((ranks**2).sum() - 4 * 25 / 4)
    assert list(result.ranks.values()) == pytest.approx(ranks)
    assert result.statistic == pytest.approx(statistic)
    assert result.p_value == pytest.approx(scipy.stats.chi2.sf(statistic, 3))


def test_degenerate_tables():
    same = {name: [0.5, 0.6] for name in "abc"}
    assert np.isnan(stats.friedman(same).p_value)
    assert set(stats.wilcoxon_holm(same).values()) == {1.0}
    assert stats.friedman({"a": [1, 1], "b": [0, 0]}).ranks == {"a": 1, "b": 2}


def test_holm_by_hand():
    steps = np.arange(1.0, 9)
    wiggle = steps * np.array([1, -1, -1, 1, 1, -1, -1, 1]) / 100
    corrected = stats.wilcoxon_holm({"a": steps, "b": 0 * steps, "c": wiggle})
    # Eight wins out of eight have p = 2/256; the second pair is lifted to the first one's value.
    assert corrected == pytest.approx({("a", "b"): 6 / 256, ("a", "c"): 6 / 256, ("b", "c"): 1})


def test_critical_difference_of_two_learners_is_a_normal_quantile():
    assert stats.critical_difference(2, 25) == pytest.approx(1.959964 / 5)


def test_recovery_ends_with_the_concept():
    rows = np.arange(1, 13) * 100
    curve = [0.1, 0.5, 0.9, 0.9, 0.5, 0.6, 0.7, 0.7, 0.3, 0.69, 0.95, 0.95]
    np.testing.assert_array_equal(stats.recovery_rows(rows, curve, [400, 800]), [np.nan, 200])


def test_a_window_that_straddles_the_drift_is_no_recovery():
    counts = stats.recovery_rows([100, 200, 300, 400], [0.9, 0.9, 0.9, 0.9], [299])
    assert counts.tolist() == [101]


@pytest.mark.parametrize("bad", [{}, {"a": []}, {"a": [np.nan]}, {"a": [1], "b": [1, 2]}, [[1]]])
def test_bad_scores_are_refused(bad):
    with pytest.raises((ValueError, TypeError)):
        stats.friedman(bad)


def test_a_loss_is_ranked_from_the_lowest():
    losses = {"good": [0.1, 0.2], "fair": [0.3, 0.4], "bad": [0.5, 0.6]}
    assert stats.friedman(losses, lower_is_better=True).ranks == {"good": 1, "fair": 2, "bad": 3}


def tied_samples(seed, sizes):
    random = np.random.default_rng(seed)
    return [random.integers(0, 5, size).astype(float) for size in sizes]


@pytest.mark.parametrize("seed", range(12))
def test_wilcoxon_with_ties_equals_a_count_of_every_sign(seed):
    a, b = tied_samples(seed, [2 + seed] * 2)
    differences = (a - b)[a != b]
    ranks = scipy.stats.rankdata(abs(differences))
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    expected = np.mean(abs(sums) >= abs(np.sign(differences) @ ranks))
    # In tenths, equal differences are no longer equal floats.
    for scores in ({"a": a, "b": b}, {"a": 0.5 + a / 10, "b": 0.5 + b / 10}):
        assert stats.wilcoxon_holm(scores)["a", "b"] == pytest.approx(expected)


@pytest.mark.parametrize(("streams", "tolerance"), [(25, 1e-9), (200, 0.02), (201, 1e-9)])
def test_wilcoxon_without_ties_agrees_with_scipy(streams, tolerance):
    a, b = np.random.default_rng(0).random((2, streams))
    expected = scipy.stats.wilcoxon(a, b).pvalue
    assert stats.wilcoxon_holm({"a": a, "b": b})["a", "b"] == pytest.approx(expected, tolerance)


@pytest.mark.parametrize("seed", range(8))
def test_mann_whitney_with_ties_equals_a_count_of_every_split(seed):
    a, b = tied_samples(seed, [3 + seed % 4, 5])
    b += 3
    ranks = scipy.stats.rankdata([*a, *b])
    sums = np.array([sum(chosen) for chosen in combinations(ranks, len(a))])
    p_value = 2 * np.mean(sums <= ranks[: len(a)].sum())
    for alpha, rank in [(p_value * 1.001, 1), (p_value * 0.999, 1.5)]:
        assert stats.mann_whitney_ranks({"a": a, "b": b}, alpha=alpha)["a"] == rank


def test_three_runs_against_three_are_never_significant():
    assert stats.mann_whitney_ranks({"a": [0, 0, 0], "b": [1, 1, 1]}) == {"a": 1.5, "b": 1.5}
