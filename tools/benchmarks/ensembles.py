"""DiverseEnsemble and DDD: after a recurring drift, on the real streams, and over a long run."""

import gc
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

import pydynnn as dn
from pydynnn import _core
from tools.benchmarks.common import STREAMS, best_seconds, print_table, real_stream
from tools.benchmarks.service import resident_mb

BATCH, SIZE, CONCEPT_BATCHES, RUNS = 250, 10, 50, 15
Rows = tuple[NDArray[np.float64], NDArray[np.int64]]


def recurring_sea(seed: int) -> Rows:
    return dn.streams.SEA.recurring(seed=seed).arrays()


def recurring_planes(seed: int) -> Rows:
    """Two unrelated planes in five dimensions take turns, with 5 % class noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4 * CONCEPT_BATCHES * BATCH, 5))
    planes = np.tile(rng.normal(size=(2, 5)), (2, 1)).repeat(CONCEPT_BATCHES * BATCH, axis=0)
    return X, (((X * planes).sum(1) > 0) ^ (rng.random(len(X)) < 0.05)).astype(np.int64)


def by_model(make: Callable[..., dn.Classifier], rows: Rows, seed: int) -> NDArray[np.float64]:
    return dn.evaluate(make(seed=seed), rows, window=BATCH).curve


def by_random_choice(rows: Rows, seed: int) -> NDArray[np.float64]:
    """The newest tree, as in DiverseEnsemble, and nine drawn from all earlier ones."""
    rng = np.random.default_rng(seed)
    leaf_rows = dn.DiverseEnsemble().parameters["leaf_rows"]
    trees, accuracies = [], []
    for X, y in zip(*(np.split(part, len(part) // BATCH) for part in rows), strict=True):
        drawn = [trees[i] for i in rng.permutation(len(trees[:-1]))[: SIZE - 1]] + trees[-1:]
        votes = sum((tree.predict_proba(X) for tree in drawn), np.zeros((BATCH, 2)))
        accuracies.append((votes.argmax(1) == y).mean())
        trees.append(_core.Tree(X, y, 2, leaf_rows=leaf_rows))
    return np.array(accuracies)


def after_recurring_drifts() -> Iterator[list[str]]:
    ensembles = {
        "DiverseEnsemble": {},
        '... `calm="last"`': {"calm": "last"},
        "... `accuracy_weight=0`": {"accuracy_weight": 0},
        "... `accuracy_weight=1e6`": {"accuracy_weight": 1e6},
        "Plain BEST": {"detector": None},
        "Plain LAST": {"detector": None, "calm": "last"},
    }
    contestants = {
        name: partial(by_model, partial(dn.DiverseEnsemble, **options))
        for name, options in ensembles.items()
    } | {"Random choice": by_random_choice, "DDD": partial(by_model, dn.DDD)}
    streams = [[make(seed) for seed in range(RUNS)] for make in (recurring_sea, recurring_planes)]
    for name, contestant in contestants.items():
        cells = [name]
        for runs in streams:
            curves = np.array([contestant(rows, seed) for seed, rows in enumerate(runs)])
            # The third and fourth concepts have been seen before.
            after = 100 * curves.reshape(RUNS, 4, CONCEPT_BATCHES)[:, 2:, :10].mean((1, 2))
            cells.append(f"{after.mean():.1f} ± {after.std(ddof=1) / np.sqrt(RUNS):.1f}")
        yield cells


def call_seconds(model: dn.Classifier, rows: Rows) -> list[float]:
    seconds = []
    for x, y in zip(rows[0], rows[1].tolist(), strict=True):
        start = time.perf_counter()
        model.learn_one(x, y)
        seconds.append(time.perf_counter() - start)
    return seconds


def on_real_streams() -> Iterator[list[str]]:
    plain_last = partial(dn.DiverseEnsemble, calm="last", detector=None)
    with_networks = partial(dn.DiverseEnsemble, learner="bp")
    for name in STREAMS:
        rows = real_stream(name)
        makers = (dn.DiverseEnsemble, plain_last, with_networks, dn.DDD)
        accuracies = [dn.evaluate(make(), rows).accuracy for make in makers]
        gc.disable()
        # Each call's best of three, since the same call does the same work in every pass.
        seconds = np.min([call_seconds(dn.DiverseEnsemble(), rows) for _ in range(3)], axis=0)
        gc.enable()
        times = [f"{seconds.mean() * 1e6:.1f}", f"{seconds.max() * 1e3:.2f}"]
        yield [name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies), *times]


def with_larger_archives() -> Iterator[list[str]]:
    X, y = dn.streams.SEA.recurring(rows=1100 * BATCH).arrays()
    for archive in (100, 1000):
        # So many diverse batches that every choice is the dear kind.
        model = dn.DiverseEnsemble(archive=archive, diverse_batches=10_000).partial_fit(X, y)
        more = partial(model.partial_fit, X[: 20 * BATCH], y[: 20 * BATCH])
        seconds = best_seconds({"more": more})["more"] / (20 * BATCH)
        yield [f"{archive:,}", f"{seconds * 1e6:.1f}", f"{len(model.to_bytes()) / 1e6:.2f}"]


def over_100_000_batches() -> Iterator[list[str]]:
    model, batch = dn.DiverseEnsemble(batch=50), 50
    X, y = dn.streams.SEA.recurring(block=50 * batch, rows=1000 * batch).arrays()
    for thousands in range(1, 101):
        model.partial_fit(X, y)
        if thousands in (1, 10, 100):
            yield [f"{thousands},000", f"{model.n_drifts_:,}", f"{resident_mb():.1f}"]


def main() -> None:
    print(f"Accuracy (%) in the ten batches after a concept returns; {RUNS} runs, standard error\n")
    print_table(["", "SEA", "Two planes"], after_recurring_drifts())
    print("Accuracy (%) on the real streams, and the time of the default's `learn_one`\n")
    print_table(
        ["Stream", "DiverseEnsemble", "Plain LAST", '`learner="bp"`', "DDD", "Mean µs", "Worst ms"],
        on_real_streams(),
    )
    print_table(["Full archive", "µs a row", "Saved MB"], with_larger_archives())
    print_table(["Batches of 50", "Drifts found", "Resident MB"], over_100_000_batches())
