"""Rank tests for comparing learners, and the time they take to recover from a drift."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike, NDArray

from pydynnn import _checks

__all__ = [
    "Friedman",
    "critical_difference",
    "friedman",
    "mann_whitney_ranks",
    "recovery_rows",
    "wilcoxon_holm",
]

# The exact distributions cost the cube of these sizes. Past them the normal curve is close.
_MOST_EXACT_PAIRS = 200
_MOST_EXACT_RUNS = 500
_FEW_RUNS = 8


class Friedman(NamedTuple):
    """The outcome of `friedman`: mean ranks (1 is best), the statistic and its p-value."""

    ranks: dict[str, float]
    statistic: float
    p_value: float


def mann_whitney_ranks(errors: Mapping[str, ArrayLike], *, alpha: float = 0.05) -> dict[str, float]:
    """Rank learners by their errors, so that only significant differences count.

    Every pair is compared by a two-tailed Mann-Whitney U test. A learner's rank is 1, plus 1 for
    each rival that is significantly better, plus 1/2 for each that cannot be told from it. That
    is the usual mid-rank where ties are transitive, and is still defined where they are not.

    Parameters
    ----------
    errors : mapping
        For each learner, the errors of its independent runs. Lower is better.
    alpha : float
        The level of each test.

    Returns
    -------
    dict
        Each learner's rank. The ranks of k learners always sum to k(k + 1)/2.

    Examples
    --------
    >>> mann_whitney_ranks({"a": [1, 2, 3, 4], "b": [5, 7, 9, 11], "c": [6, 8, 10, 12]})
    {'a': 1.0, 'b': 2.5, 'c': 2.5}
    """
    alpha = _checks.real("alpha", alpha, 0, 1)
    samples = _samples(errors)
    ranks = dict.fromkeys(samples, (len(samples) + 1) / 2)
    for (a, first), (b, second) in combinations(samples.items(), 2):
        p_value, first_is_lower = _mann_whitney(first, second)
        if p_value < alpha:
            better, worse = (a, b) if first_is_lower else (b, a)
            ranks[better] -= 0.5
            ranks[worse] += 0.5
    return ranks


def friedman(scores: Mapping[str, ArrayLike], *, lower_is_better: bool = False) -> Friedman:
    """Test whether learners' ranks differ over several streams.

    Parameters
    ----------
    scores : mapping
        For each learner, one score per stream, in the same order.
    lower_is_better : bool
        Set this for a loss or an error, so that rank 1 is still the best.

    Returns
    -------
    Friedman
        The statistic and the p-value are NaN for fewer than three learners, or when every stream
        is a tie. The p-value is the chi-square approximation, which is rough for few streams.

    Examples
    --------
    >>> friedman({"a": [0.9, 0.8, 0.7], "b": [0.8, 0.9, 0.6], "c": [0.1, 0.2, 0.3]}).ranks["c"]
    3.0
    """
    table = _paired(scores)
    ranks = scipy.stats.rankdata(table if lower_is_better else -table, axis=0).mean(axis=1)
    defined = len(table) >= 3 and (table != table[0]).any()
    statistic, p_value = scipy.stats.friedmanchisquare(*table) if defined else (np.nan, np.nan)
    return Friedman(
        dict(zip(scores, ranks.tolist(), strict=True)), float(statistic), float(p_value)
    )


def wilcoxon_holm(scores: Mapping[str, ArrayLike]) -> dict[tuple[str, str], float]:
    """Compare every pair of learners by Wilcoxon's signed-rank test, with Holm's correction.

    A stream on which a pair ties is left out, and equal differences share their rank. The test is
    exact for up to 200 streams, with ties too.

    Parameters
    ----------
    scores : mapping
        For each learner, one score per stream, in the same order.

    Returns
    -------
    dict
        The corrected two-tailed p-value of each pair of names, taken in the order of `scores`.

    Examples
    --------
    >>> wilcoxon_holm({"a": [0.9, 0.8, 0.7, 0.9, 0.6, 0.5], "b": [0.8, 0.6, 0.6, 0.5, 0.5, 0.5]})
    {('a', 'b'): 0.0625}
    """
    rows = dict(zip(scores, _paired(scores), strict=True))
    raw = {(a, b): _wilcoxon(x, y) for (a, x), (b, y) in combinations(rows.items(), 2)}
    corrected, highest = dict(raw), 0.0
    for smaller, pair in enumerate(sorted(raw, key=raw.__getitem__)):
        highest = max(highest, (len(raw) - smaller) * raw[pair])
        corrected[pair] = min(highest, 1.0)
    return corrected


def critical_difference(learners: int, streams: int, *, alpha: float = 0.05) -> float:
    """Return the smallest gap between mean ranks that Nemenyi's test calls significant.

    Examples
    --------
    >>> round(critical_difference(4, 14), 2)
    1.25
    """
    learners = _checks.whole("learners", learners, 2, 10**6)
    streams = _checks.whole("streams", streams, 1, 10**9)
    alpha = _checks.real("alpha", alpha, 0, 1)
    spread = scipy.stats.studentized_range.ppf(1 - alpha, learners, np.inf)
    return float(spread * np.sqrt(learners * (learners + 1) / (12 * streams)))


def recovery_rows(
    rows: ArrayLike, accuracy: ArrayLike, drifts: Sequence[int], *, tolerance: float = 0.02
) -> NDArray[np.float64]:
    """Count the rows that a learner needs after each drift to regain its earlier accuracy.

    The earlier accuracy is the curve's mean over the second half of the concept before the drift.
    The learner has recovered at the end of the first window that lies wholly after the drift and
    comes within `tolerance` of it, so the count is never less than one window.

    Parameters
    ----------
    rows, accuracy : array_like
        A curve of consecutive windows: the rows seen at the end of each, and its accuracy.
    drifts : sequence of int
        The first row of each new concept, in order.
    tolerance : float
        How far below the earlier accuracy still counts as recovered.

    Returns
    -------
    ndarray
        A count per drift; NaN where the next drift or the end of the stream came first.

    Examples
    --------
    >>> recovery_rows([100, 200, 300, 400, 500], [0.8, 0.9, 0.5, 0.7, 0.9], [200])
    array([300.])
    """
    tolerance = _checks.real("tolerance", tolerance, 0, 1)
    ends, curve = np.asarray(rows, dtype=float), np.asarray(accuracy, dtype=float)
    if ends.ndim != 1 or ends.shape != curve.shape:
        raise ValueError("rows and accuracy must be 1-D and of one length")
    starts = np.concatenate([[0], ends])[:-1]
    counts = np.full(len(drifts), np.nan)
    concepts = pairwise([0, *drifts, np.inf])
    for index, ((previous, drift), (_, following)) in enumerate(pairwise(concepts)):
        before = curve[(ends > (previous + drift) / 2) & (ends <= drift)]
        if before.size:
            level = before.mean() - tolerance
            recovered = ends[(starts >= drift) & (ends <= following) & (curve >= level)]
            counts[index] = recovered[0] - drift if recovered.size else np.nan
    return counts


def _wilcoxon(x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    """Give the two-tailed p-value. With ties, SciPy's is slow or wrong, by its version."""
    # 0.7 - 0.6 and 0.8 - 0.7 differ only by rounding, which must not break their tie.
    rounding = 2 * np.spacing(np.maximum(abs(x), abs(y)))
    sizes = abs(x - y)
    order = [i for i in np.argsort(sizes) if sizes[i] > rounding[i]]
    if not order:
        return 1.0
    rises = np.diff(sizes[order]) > rounding[order][1:] + rounding[order][:-1]
    ranks = _doubled_ranks(np.cumsum([0, *rises]))
    observed = ranks[(x > y)[order]].sum()
    if len(ranks) > _MOST_EXACT_PAIRS:
        z = (2 * observed - ranks.sum()) / np.linalg.norm(ranks)
        return float(2 * scipy.stats.norm.sf(abs(z)))
    chances = np.zeros(ranks.sum() + 1)  # of each sum of positive ranks, if signs are coin tosses
    chances[0] = 0.5 ** len(ranks)
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
    return _two_tailed(chances, observed)


def _mann_whitney(first: NDArray[np.float64], second: NDArray[np.float64]) -> tuple[float, bool]:
    """Give the two-tailed p-value, and whether `first` tends to be lower."""
    ranks = _doubled_ranks(np.concatenate([first, second]))
    is_lower = bool(ranks[: first.size].mean() < ranks.mean())
    few = min(ranks[: first.size], ranks[first.size :], key=len)
    if len(few) > _FEW_RUNS or len(ranks) > _MOST_EXACT_RUNS:
        return float(scipy.stats.mannwhitneyu(first, second, method="asymptotic").pvalue), is_lower
    # Any tie sends SciPy to the normal curve, by which three runs against three are significant.
    ways = np.zeros((len(few) + 1, 2 * len(few) * len(ranks) + 1))  # [how many picked, rank sum]
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return _two_tailed(ways[-1] / ways[-1].sum(), few.sum()), is_lower


def _doubled_ranks(values: NDArray[Any]) -> NDArray[np.intp]:
    """Give twice each value's rank, with ties averaged. Doubling makes them whole numbers."""
    return np.rint(2 * scipy.stats.rankdata(values)).astype(np.intp)


def _two_tailed(chances: NDArray[np.float64], observed: int) -> float:
    return float(min(1, 2 * chances[: observed + 1].sum(), 2 * chances[observed:].sum()))


def _samples(values: Mapping[str, ArrayLike]) -> dict[str, NDArray[np.float64]]:
    if not isinstance(values, Mapping) or not values:
        raise TypeError("expected a mapping from at least one learner's name to its numbers")
    samples = {name: np.asarray(sample, dtype=float) for name, sample in values.items()}
    for name, sample in samples.items():
        if sample.ndim != 1 or sample.size == 0 or not np.isfinite(sample).all():
            raise ValueError(f"{name!r} must have a non-empty list of finite numbers")
    return samples


def _paired(scores: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
    samples = list(_samples(scores).values())
    if len({sample.size for sample in samples}) > 1:
        raise ValueError("every learner needs one score for each stream")
    return np.stack(samples)
