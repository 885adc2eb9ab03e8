"""Q beside NumPy, trees beside scikit-learn, searches at equal time, detectors beside River."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from river import drift as river
from sklearn.tree import DecisionTreeClassifier

import pydynnn as dn
from pydynnn import _core
from pydynnn.diversity import select, yule_q
from tools.benchmarks.common import STREAMS, best_seconds, each_isa, print_table, real_stream
from tools.benchmarks.peak import LANES, peak_instructions

# Instructions for one vector of pairs over 1,000 rows, counted in yule_kernels.c: the adders,
# the last counts, and Q with its transposition.
Q_INSTRUCTIONS = {"avx512": 96 + 26 + 18, "avx2": 190 + 26 + 20, "sse2": 206 + 51 + 14}
# The measured peak is that of two ports. Below 512 bits, three can take bitwise instructions.
Q_PORTS = {"avx512": 2, "avx2": 3, "sse2": 3}

Floats = NDArray[np.float32]


def answers(models: int, rows: int) -> NDArray[np.bool_]:
    return np.random.default_rng(0).random((models, rows), np.float32) < 0.8


def counts_to_q(both: Floats, some: Floats, others: Floats, rows: int) -> None:
    """Work in place, a few rows at a time, so that every pass stays in the cache."""
    for first in range(0, len(both), 32):
        block, right = both[first : first + 32], some[first : first + 32, None]
        total = right - block
        total *= others - block
        total *= 2
        block *= rows
        block -= right * others
        total += block
        block /= np.maximum(total, 1, out=total)


def numpy_whole(correct: NDArray[np.bool_]) -> Floats:
    ones = correct.astype(np.float32)
    q = ones @ ones.T
    right = q.diagonal().copy()
    counts_to_q(q, right, right, correct.shape[1])
    return q


def numpy_triangle(correct: NDArray[np.bool_], band: int = 256) -> Floats:
    ones = correct.astype(np.float32)
    right = ones @ np.ones(ones.shape[1], np.float32)
    q = np.empty((len(ones), len(ones)), np.float32)
    for top in range(0, len(ones), band):
        block = ones[top : top + band] @ ones[top:].T
        counts_to_q(block, right[top : top + band], right[top:], correct.shape[1])
        q[top : top + band, top:] = block
        q[top:, top : top + band] = block.T
    return q


def q_beside_numpy() -> Iterator[list[str]]:
    correct = answers(2000, 1000)
    jobs = {form.__name__: partial(form, correct) for form in (yule_q, numpy_whole, numpy_triangle)}
    for job in jobs.values():
        np.testing.assert_allclose(job(), yule_q(correct), atol=1e-6)
    for isa in each_isa():
        seconds = best_seconds(jobs, rounds=8)
        ours = seconds.pop("yule_q")
        peer = min(seconds.values())
        row = [isa, f"{ours * 1e3:.1f}", f"{peer * 1e3:.1f}", f"{peer / ours:.1f}"]
        if isa not in Q_INSTRUCTIONS:
            yield [*row, "", ""]
            continue
        vectors = 2000 * 2001 / 2 / LANES.get(isa, 4)
        limit = vectors * Q_INSTRUCTIONS[isa] / (peak_instructions(isa) * Q_PORTS[isa] / 2)
        yield [*row, f"{limit * 1e3:.1f}", f"{limit / ours:.0%}"]


def q_at_other_sizes() -> Iterator[list[str]]:
    for models, rows in ((200, 1000), (2000, 1000), (2000, 10_000), (6000, 1000)):
        seconds = best_seconds({"q": partial(yule_q, answers(models, rows))}, rounds=3)["q"]
        each = seconds / (models * (models + 1) / 2) / (rows / 1000)
        yield [f"{models:,} over {rows:,}", f"{seconds * 1e3:.2f}", f"{each * 1e9:.1f}"]


def pool_of_trees(models: int, seed: int) -> Floats:
    """The paper's setting: trees of four concepts, judged on one batch of the last."""
    stream = dn.streams.SEA.recurring(block=250 * (models // 4 + 1), seed=seed)
    *past, (X, y) = stream.chunks(250)
    trees = [_core.Tree(*batch, 2) for batch in past[:models]]
    return yule_q([tree.predict_proba(X).argmax(1) == y for tree in trees])


def mean_q(q: Floats, ensembles: NDArray[np.intp]) -> NDArray[np.float64]:
    first, second = np.triu_indices(ensembles.shape[-1], 1)
    return q[ensembles[..., first], ensembles[..., second]].mean(-1, dtype=np.float64)


def optimum_found() -> Iterator[list[str]]:
    every = np.array(list(combinations(range(20), 5)))
    pools = [pool_of_trees(20, seed) for seed in range(200)]
    optima = [mean_q(q, every).min() for q in pools]
    for name, options in {"Default": {}, "The paper's search": {"descents": 0}}.items():
        costs = [mean_q(q, select(q, 5, seed=seed, **options)) for seed, q in enumerate(pools)]
        yield [name, f"{np.mean(np.less(costs, np.add(optima, 1e-6))):.1%}"]


def searches_at_equal_time(models: int) -> list[str]:
    """The rivals get as many improvisations as fit in the default's time, checks aside."""
    q = pool_of_trees(models, seed=0)
    rivals = [{"descents": 0}, {"descents": 0, "memory": 1, "hmcr": 0}]
    jobs = {
        "checks": partial(select, q, descents=0, memory=1, improvisations=0),
        "default": partial(select, q, seed=0),
    } | {str(rival): partial(select, q, improvisations=20_000, **rival) for rival in rivals}
    seconds = best_seconds(jobs)
    budget, *rival_seconds = (seconds[name] - seconds["checks"] for name in list(jobs)[1:])
    searches = [{"descents": 0}] + [
        rival | {"improvisations": round(20_000 * budget / taken)}
        for rival, taken in zip(rivals, rival_seconds, strict=True)
    ]
    reached = [
        np.mean([mean_q(q, select(q, seed=seed, **options)) for seed in range(10)])
        for options in (*searches, {})
    ]
    return [f"{models:,}", f"{budget * 1e3:.1f}", *(f"{value:.3f}" for value in reached)]


def tree_fitting(name: str) -> list[str]:
    X, y = dn.streams.SEA.recurring().arrays() if name == "SEA" else real_stream(name)
    batches = [slice(first, first + 250) for first in np.linspace(0, len(y) - 250, 8, dtype=int)]
    classes = y.max() + 1
    fit = partial(_core.Tree, classes=classes)
    # scikit-learn gets its own layout ready made, and skips its checks.
    prepared = [(np.asfortranarray(X[batch], np.float32), y[batch]) for batch in batches]
    seconds = best_seconds(
        {
            "ours": lambda: [fit(X[batch], y[batch]) for batch in batches],
            "peer": lambda: [DecisionTreeClassifier().fit(*b, check_input=False) for b in prepared],
        }
    )
    ours, peer = (seconds[side] / len(batches) * 1e6 for side in ("ours", "peer"))
    return [name, str(X.shape[1]), f"{ours:,.0f}", f"{peer:,.0f}", f"{peer / ours:.1f}"]


def detector(name: str) -> list[str]:
    kind, rng = getattr(dn.drift, name), np.random.default_rng(0)
    steady = rng.random((200, 10_000)) < 0.2
    delays = []
    for _ in range(200):
        alarms = kind().update_many(rng.random(4000) < np.repeat([0.1, 0.3], 2000))
        delays.append(np.min(alarms[alarms >= 2000], initial=4000) - 2000)
    values = steady[0].tolist()
    sides = {"ours": kind(), "peer": getattr(river if name == "ADWIN" else river.binary, name)()}
    seconds = best_seconds(
        {side: lambda update=own.update: list(map(update, values)) for side, own in sides.items()}
    )
    return [
        name,
        f"{np.mean([len(kind().update_many(series)) for series in steady]):.2f}",
        f"{np.median(delays):.0f}",
        f"{seconds['ours'] / len(values) * 1e9:.0f}",
        f"{seconds['peer'] / seconds['ours']:.1f}",
    ]


def main() -> None:
    print("Q for 2,000 models over 1,000 rows\n")
    print_table(
        ["Instruction set", "ms", "NumPy ms", "Times as fast", "Limit ms", "Of the limit"],
        q_beside_numpy(),
    )
    print_table(["Models and rows", "ms", "ns a pair and 1,000 rows"], q_at_other_sizes())
    print_table(["5 of 20, in 200 pools", "Optimum found"], optimum_found())
    print("Mean Q of the ten chosen\n")
    print_table(
        ["Pool", "ms", "Paper's search, 500 tries", "Paper's search", "Random search", "Default"],
        map(searches_at_equal_time, (199, 5000)),
    )
    print("Fitting an unpruned tree to 250 rows\n")
    print_table(
        ["Stream", "Features", "µs", "scikit-learn µs", "Times as fast"],
        map(tree_fitting, ("SEA", *STREAMS)),
    )
    print_table(
        ["Detector", "False alarms in 10,000", "Median delay", "ns a call", "Speed over River's"],
        map(detector, ("ADWIN", "DDM", "EDDM")),
    )
